// 128-bit integers. Nothing here divides one or converts one to a real, for those come back to this code.
#pragma once

#include <bit>
#include <cstdint>

namespace ferry::library {

using Wide = unsigned __int128;

constexpr std::uint64_t high_half(Wide value) { return value >> 64; }
constexpr std::uint64_t low_half(Wide value) { return value; }

constexpr int bit_width(Wide value) {
  return high_half(value) != 0 ? 64 + std::bit_width(high_half(value)) : std::bit_width(low_half(value));
}

struct Division {
  std::uint64_t quotient, remainder;
};

/// The divisor's top bit must be set, and the quotient must fit. Long division in two 32-bit digits, where
/// a digit guessed from the divisor's first is at most 2 too large.
constexpr Division divide_normalised(Wide dividend, std::uint64_t divisor) {
  Division result{0, high_half(dividend)};
  for (int shift = 32; shift >= 0; shift -= 32) {
    const Wide partial = Wide{result.remainder} << 32 | static_cast<std::uint32_t>(dividend >> shift);
    std::uint64_t digit = result.remainder / (divisor >> 32);
    Wide product = Wide{digit} * divisor;
    for (; product > partial; product -= divisor) --digit;
    result = {result.quotient << 32 | digit, low_half(partial - product)};
  }
  return result;
}

}  // namespace ferry::library
