// The exact operations on long double, which round as the x87 does. The compiler calls each by the name of
// its LLVM instruction or intrinsic. The longer ones stay out of line, or kernels would take minutes to
// compile.
#include <utility>

#include "support/library/numbers/binary_real.hpp"

namespace ferry::library {
namespace {

using Extended = long double;

constexpr Extended invalid = -std::numeric_limits<Extended>::quiet_NaN();  // the x87's has its sign set

bool is_nan(const Parts& parts) { return parts.kind == Parts::not_a_number; }
bool is_infinite(const Parts& parts) { return parts.kind == Parts::infinite; }
Extended zero(bool negative) { return Format<Extended>::from_bits(negative, 0); }

/// `goes_up` is given the integer below the magnitude, and the fraction in units of 2^-64.
template <class Rule>
Extended round_to_integer(Extended value, Rule goes_up) {
  const Parts parts = take_apart(value);
  if (parts.kind != Parts::finite || parts.is_zero() || parts.exponent >= 0) return value;
  const Wide fixed = parts.exponent < -64 ? 1 : Wide{parts.significand} << (64 + parts.exponent);
  const bool up = goes_up(parts.negative, high_half(fixed), low_half(fixed));
  return round_to<Extended>(parts.negative, high_half(fixed) + (up ? 1 : 0), 0);
}

constexpr std::uint64_t one_half = std::uint64_t{1} << 63;

}  // namespace

extern "C" {

[[gnu::noinline]] Extended ferry_extended_from_double(double value) {
  return put_together<Extended>(take_apart(value));
}
[[gnu::noinline]] double ferry_extended_to_double(Extended value) {
  return put_together<double>(take_apart(value));
}
[[gnu::noinline]] float ferry_extended_to_float(Extended value) {
  return put_together<float>(take_apart(value));
}
[[gnu::noinline]] Extended ferry_extended_from_integer(Wide value, int is_signed) {
  return from_integer<Extended>(value, is_signed != 0);
}
Wide ferry_extended_to_integer(Extended value) { return to_integer(take_apart(value)); }

/// One bit of an LLVM predicate: 1 for equal, 2 for greater, 4 for less and 8 for unordered.
[[gnu::noinline]] int ferry_extended_compare(Extended left, Extended right) {
  using F = Format<Extended>;
  const auto magnitude = [](Extended value) { return F::to_bits(value) & (F::sign_bit - 1); };
  const auto rank = [&](Extended value) -> __int128 {
    return (F::to_bits(value) & F::sign_bit) != 0 ? -magnitude(value) : magnitude(value);
  };
  if (magnitude(left) > F::infinity || magnitude(right) > F::infinity) return 8;
  if (rank(left) == rank(right)) return 1;
  return rank(left) > rank(right) ? 2 : 4;
}

/// LLVM's mask has two bits for NaN, then the classes from minus to plus infinity.
bool ferry_extended_is_fpclass(Extended value, int mask) {
  using F = Format<Extended>;
  const Wide bits = F::to_bits(value);
  const Wide magnitude = bits & (F::sign_bit - 1);
  if (magnitude > F::infinity) return (mask & ((bits & F::leading_bit >> 1) != 0 ? 2 : 1)) != 0;
  const int size = int{magnitude != 0} + int{magnitude >= F::leading_bit} + int{magnitude == F::infinity};
  return (mask >> (bits != magnitude ? 5 - size : 6 + size) & 1) != 0;
}

[[gnu::noinline]] Extended ferry_extended_fadd(Extended left, Extended right) {
  Parts large = take_apart(left);
  Parts small = take_apart(right);
  if (large.kind != Parts::finite || small.kind != Parts::finite) {
    if (is_infinite(large) && is_infinite(small) && large.negative != small.negative) return invalid;
    return is_nan(large) || small.kind == Parts::finite ? left : right;
  }
  if (large.exponent < small.exponent ||
      (large.exponent == small.exponent && large.significand < small.significand)) {
    std::swap(large, small);
  }
  const int gap = std::min(large.exponent - small.exponent, 127);
  const Wide unaligned = Wide{small.significand} << 63;
  Wide aligned = unaligned >> gap;
  if (aligned << gap != unaligned) aligned |= 1;
  const Wide sum = (Wide{large.significand} << 63) + (large.negative == small.negative ? aligned : -aligned);
  return round_to<Extended>(large.negative && (sum != 0 || small.negative), sum, large.exponent - 63);
}

Extended ferry_extended_fsub(Extended left, Extended right) { return ferry_extended_fadd(left, -right); }

[[gnu::noinline]] Extended ferry_extended_fmul(Extended left, Extended right) {
  const Parts one = take_apart(left);
  const Parts other = take_apart(right);
  const bool negative = one.negative != other.negative;
  if (one.kind != Parts::finite || other.kind != Parts::finite) {
    if (is_nan(one) || is_nan(other)) return is_nan(one) ? left : right;
    return one.is_zero() || other.is_zero() ? invalid : infinity<Extended>(negative);
  }
  return round_to<Extended>(negative, Wide{one.significand} * other.significand,
                            one.exponent + other.exponent);
}

[[gnu::noinline]] Extended ferry_extended_fdiv(Extended left, Extended right) {
  const Parts top = take_apart(left);
  const Parts bottom = take_apart(right);
  const bool negative = top.negative != bottom.negative;
  if (is_nan(top) || is_nan(bottom)) return is_nan(top) ? left : right;
  if (is_infinite(top)) return is_infinite(bottom) ? invalid : infinity<Extended>(negative);
  if (bottom.is_zero()) return top.is_zero() ? invalid : infinity<Extended>(negative);
  if (is_infinite(bottom)) return zero(negative);

  const int shift = top.significand < bottom.significand ? 64 : 63;
  const auto [quotient, remainder] = divide_normalised(Wide{top.significand} << shift, bottom.significand);
  const int next_bits = (remainder > bottom.significand - remainder ? 2 : 0) | (remainder != 0 ? 1 : 0);
  return round_to<Extended>(negative, Wide{quotient} << 2 | next_bits,
                            top.exponent - bottom.exponent - shift - 2);
}

[[gnu::noinline]] Extended ferry_extended_frem(Extended left, Extended right) {
  const Parts top = take_apart(left);
  const Parts bottom = take_apart(right);
  if (top.kind != Parts::finite || is_nan(bottom) || bottom.is_zero()) return invalid;
  if (is_infinite(bottom) || top.exponent < bottom.exponent) return left;
  std::uint64_t remainder = top.significand % bottom.significand;
  for (int gap = top.exponent - bottom.exponent; gap > 0; gap -= 64) {
    remainder = divide_normalised(Wide{remainder} << std::min(gap, 64), bottom.significand).remainder;
  }
  return round_to<Extended>(top.negative, remainder, bottom.exponent);
}

/// Exact when the sum cancels, which is what fma is used for, and otherwise within a unit in the last place.
[[gnu::noinline]] Extended ferry_extended_fma(Extended left, Extended right, Extended addend) {
  const Parts one = take_apart(left);
  const Parts other = take_apart(right);
  if (one.kind == Parts::finite && other.kind == Parts::finite && is_infinite(take_apart(addend)))
    return addend;
  const Extended rounded = ferry_extended_fmul(left, right);
  const Extended sum = ferry_extended_fadd(rounded, addend);
  const Parts product = take_apart(rounded);
  if (product.kind != Parts::finite || product.is_zero()) return sum;
  const int exponent = one.exponent + other.exponent;
  const Wide exact = Wide{one.significand} * other.significand;
  const auto error =
      static_cast<__int128>(exact - (Wide{product.significand} << (product.exponent - exponent)));
  if (error == 0) return sum;
  return ferry_extended_fadd(
      sum, round_to<Extended>(product.negative != (error < 0), error < 0 ? -error : error, exponent));
}

[[gnu::noinline]] Extended ferry_extended_sqrt(Extended value) {
  const Parts parts = take_apart(value);
  if (parts.is_zero() || is_nan(parts)) return value;
  if (parts.negative) return invalid;
  if (is_infinite(parts)) return value;

  const int shift = parts.exponent % 2 == 0 ? 64 : 63;
  const Wide square = Wide{parts.significand} << shift;
  const double estimate =
      std::min(__builtin_sqrt(static_cast<double>(high_half(square))) * 0x1p32, 0x1p64 - 0x1p11);
  Wide root = static_cast<std::uint64_t>(estimate);
  const auto shortfall = static_cast<std::int64_t>(static_cast<__int128>(square - (root * root)) >> 32);
  // One step of Newton's method leaves an error below 1. Start under the root, and count up.
  root += static_cast<std::int64_t>(static_cast<double>(shortfall) * 0x1p31 / estimate) - 2;
  while (square - (root * root) > 2 * root) ++root;
  const Wide remainder = square - (root * root);
  const int next_bits = (remainder > root ? 2 : 0) | (remainder != 0 ? 1 : 0);
  return round_to<Extended>(false, root << 2 | next_bits, ((parts.exponent - shift) / 2) - 2);
}

[[gnu::noinline]] Extended ferry_extended_trunc(Extended value) {
  return round_to_integer(value, [](bool, std::uint64_t, std::uint64_t) { return false; });
}
[[gnu::noinline]] Extended ferry_extended_floor(Extended value) {
  return round_to_integer(
      value, [](bool negative, std::uint64_t, std::uint64_t fraction) { return negative && fraction != 0; });
}
Extended ferry_extended_ceil(Extended value) { return -ferry_extended_floor(-value); }
[[gnu::noinline]] Extended ferry_extended_round(Extended value) {
  return round_to_integer(value,
                          [](bool, std::uint64_t, std::uint64_t fraction) { return fraction >= one_half; });
}
[[gnu::noinline]] Extended ferry_extended_rint(Extended value) {
  return round_to_integer(value, [](bool, std::uint64_t whole, std::uint64_t fraction) {
    return fraction > one_half || (fraction == one_half && whole % 2 == 1);
  });
}

[[gnu::noinline]] Extended ferry_extended_ldexp(Extended value, int exponent) {
  Parts parts = take_apart(value);
  parts.exponent += std::clamp(exponent, -100'000, 100'000);
  return put_together<Extended>(parts);
}

Extended ferry_extended_frexp_first(Extended value) {
  Parts parts = take_apart(value);
  parts.exponent = -64;
  return put_together<Extended>(parts);
}
int ferry_extended_frexp_second(Extended value) {
  const Parts parts = take_apart(value);
  return parts.significand != 0 ? parts.exponent + 64 : 0;
}

Extended ferry_extended_modf_first(Extended value) {
  const Parts parts = take_apart(value);
  return is_infinite(parts) ? zero(parts.negative) : ferry_extended_frem(value, 1);
}
Extended ferry_extended_modf_second(Extended value) { return ferry_extended_trunc(value); }

Extended ferry_extended_minnum(Extended left, Extended right) {
  return is_nan(take_apart(left)) || right < left ? right : left;
}
Extended ferry_extended_maxnum(Extended left, Extended right) {
  return is_nan(take_apart(left)) || right > left ? right : left;
}
}

}  // namespace ferry::library
