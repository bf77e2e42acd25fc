// Takes float, double and long double apart and puts them together, by integer arithmetic alone.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "support/library/numbers/wide.hpp"

namespace ferry::library {

/// A finite value is significand * 2^exponent. The significand's top bit is set unless the value is zero.
struct Parts {
  enum Kind : std::uint8_t { finite, infinite, not_a_number };

  std::uint64_t significand;
  int exponent;
  bool negative;
  Kind kind;

  constexpr bool is_zero() const { return kind == finite && significand == 0; }
};

/// IEEE 754's layout. long double stores its leading bit too, which `to_bits` and `from_bits` hide.
template <class Real>
struct Format {
  using Limits = std::numeric_limits<Real>;
  static constexpr int fraction_bits = Limits::digits - 1;
  static constexpr int least_exponent = Limits::min_exponent - Limits::digits;
  static constexpr int top_field = (2 * Limits::max_exponent) - 1;
  static constexpr Wide leading_bit = Wide{1} << fraction_bits;
  static constexpr Wide infinity = top_field * leading_bit;
  static constexpr Wide sign_bit = infinity + leading_bit;
  static constexpr bool stores_leading_bit = sizeof(Real) > sizeof(double);

  static Wide to_bits(Real value) {
    Wide bits = 0;
    __builtin_memcpy(&bits, &value, stores_leading_bit ? 10 : sizeof value);
    if constexpr (stores_leading_bit)
      bits = Wide{high_half(bits)} << fraction_bits | (bits & (leading_bit - 1));
    return bits;
  }

  static Real from_bits(bool negative, Wide magnitude) {
    Wide bits = negative ? magnitude | sign_bit : magnitude;
    if constexpr (stores_leading_bit) {
      bits = bits >> fraction_bits << 64 | (magnitude >= leading_bit ? leading_bit : 0) |
             (bits & (leading_bit - 1));
    }
    Real value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
  }
};

template <class Real>
[[gnu::always_inline]] inline Parts take_apart(Real value) {
  using F = Format<Real>;
  const Wide bits = F::to_bits(value);
  const bool negative = (bits & F::sign_bit) != 0;
  const int field = static_cast<int>(bits >> F::fraction_bits) & F::top_field;
  std::uint64_t significand = low_half(bits & (F::leading_bit - 1));
  if (field == F::top_field)
    return {0, 0, negative, significand == 0 ? Parts::infinite : Parts::not_a_number};
  if (field != 0) significand |= low_half(F::leading_bit);
  const int shift = std::countl_zero(significand | 1);
  return {significand << shift, F::least_exponent + std::max(field - 1, 0) - shift, negative, Parts::finite};
}

/// value / 2^shift, to the nearest integer and in a tie to the even one. `shift` is positive.
[[gnu::always_inline]] inline Wide shift_and_round(Wide value, int shift) {
  if (shift > 128) return 0;
  const Wide halves = value >> (shift - 1);
  const bool is_beyond_half = halves << (shift - 1) != value;
  const bool goes_up = (halves & 1) != 0 && (is_beyond_half || (halves & 2) != 0);
  return (halves >> 1) + (goes_up ? 1 : 0);
}

/// The nearest Real to magnitude * 2^exponent. A caller that has dropped bits sets the magnitude's lowest.
template <class Real>
[[gnu::always_inline]] inline Real round_to(bool negative, Wide magnitude, int exponent) {
  using F = Format<Real>;
  if (magnitude == 0) return F::from_bits(negative, 0);
  const int shift = std::max(bit_width(magnitude) - F::Limits::digits, F::least_exponent - exponent);
  const Wide significand = shift > 0 ? shift_and_round(magnitude, shift) : magnitude << -shift;
  // Adding the leading bit to the exponent's field takes care of subnormals and of a carry.
  const Wide bits = (Wide(exponent + shift - F::least_exponent) << F::fraction_bits) + significand;
  return F::from_bits(negative, std::min(bits, F::infinity));
}

template <class Real>
Real infinity(bool negative) {
  return Format<Real>::from_bits(negative, Format<Real>::infinity);
}

template <class Real>
[[gnu::always_inline]] inline Real put_together(const Parts& parts) {
  using F = Format<Real>;
  if (parts.kind == Parts::not_a_number)
    return F::from_bits(parts.negative, F::infinity | F::leading_bit >> 1);
  if (parts.kind == Parts::infinite) return infinity<Real>(parts.negative);
  return round_to<Real>(parts.negative, parts.significand, parts.exponent);
}

/// Rounds towards zero. What does not fit is undefined in C, and here wraps.
inline Wide to_integer(const Parts& parts) {
  if (parts.exponent <= -64 || parts.exponent >= 128) return 0;
  const Wide magnitude =
      parts.exponent < 0 ? parts.significand >> -parts.exponent : Wide{parts.significand} << parts.exponent;
  return parts.negative ? -magnitude : magnitude;
}

template <class Real>
Real from_integer(Wide value, bool is_signed) {
  const bool negative = is_signed && static_cast<__int128>(value) < 0;
  return round_to<Real>(negative, negative ? -value : value, 0);
}

}  // namespace ferry::library
