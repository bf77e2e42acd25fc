// Adds up a sum's partial results on the device, since fetching them all takes longer than most sums do.
//
// Each pass adds neighbours in pairs, four levels deep. That is the tree that the host would make.
#pragma once

#include <string>

#include "ferry/reduce.hpp"

namespace ferry::runtime {

using detail::Number;

inline constexpr std::uint64_t fold_width = 16;

inline std::uint64_t size_of(Number number) {
  if (number == Number::compensated) return sizeof(detail::CompensatedSum<double>);
  return number == Number::int32 || number == Number::float32 ? 4 : 8;
}
inline std::uint64_t count_after_fold(std::uint64_t count) { return (count + fold_width - 1) / fold_width; }

/// The kernel `fold(to, from, count)`, with a thread for each result.
std::string fold_ptx(Number number);
void fold_on_host(Number number, void* to, const void* from, std::uint64_t count);

}  // namespace ferry::runtime
