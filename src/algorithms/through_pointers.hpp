// Lets an integrand's pointer parameters have the real objects, though a row holds only copies: the row holds
// their addresses instead.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ferry/loop.hpp"

namespace ferry::algorithms {

struct PointerCall {
  detail::Body body;
  std::uint32_t parameter_count;
  std::uint32_t pointers;  // a bit for each parameter
};

/// A loop body. Its elements are a PointerCall, that call's arguments, and the result.
void call_through_pointers(std::size_t index, void* context, void* const* elements);

}  // namespace ferry::algorithms
