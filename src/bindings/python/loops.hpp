// The module's own loop bodies, which carry their IR.
#pragma once

#include <array>

#include "ferry/loop.hpp"

namespace ferry::python {

/// The context of `call_with_index`. The specialiser freezes all of it, and inlines the function.
struct IndexedCall {
  static constexpr std::size_t most_arguments = 63;

  detail::Body body;
  std::array<void*, most_arguments> arguments;  // after the index
};

/// Calls a loaded function whose first parameter is an integer of any size.
void call_with_index(std::size_t index, void* context, void* const* elements);

/// Copies its first column to its second. Their elements are of 1, 2, 4 or 8 bytes.
detail::Body copying_body(std::size_t element_size);

double sum_of(const double* values, std::size_t count, const Options& options);
double sum_of(const float* values, std::size_t count, const Options& options);

}  // namespace ferry::python
