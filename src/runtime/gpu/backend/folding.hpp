// Adds up a sum's partial results on the device, since fetching them all takes longer than most sums do.
//
// Each pass adds neighbours in pairs, four levels deep. That is the tree that the host would make.
#pragma once

#include "ferry/reduce.hpp"

namespace ferry::runtime {

using detail::Number;

inline constexpr std::uint64_t fold_width = 16;

inline std::uint64_t size_of(Number number) {
  if (number == Number::compensated) return sizeof(detail::CompensatedSum<double>);
  return number == Number::int32 || number == Number::float32 ? 4 : 8;
}
inline std::uint64_t count_after_fold(std::uint64_t count) { return (count + fold_width - 1) / fold_width; }

}  // namespace ferry::runtime
