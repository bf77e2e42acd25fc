#include "support/library/text/long_decimal.hpp"

#include <algorithm>
#include <cstdlib>

#include "support/library/numbers/binary_real.hpp"
#include "support/library/text/characters.hpp"

namespace ferry::library {
namespace {

/// A natural number in base 2^32, the least significant digit first.
class Natural {
 public:
  explicit Natural(long most_bits)
      : digits_(static_cast<std::uint32_t*>(std::malloc(((most_bits / 32) + 2) * sizeof *digits_))) {}
  Natural(const Natural&) = delete;
  ~Natural() { std::free(digits_); }

  [[gnu::noinline]] void multiply_add(std::uint32_t factor, std::uint64_t carry) {
    for (long index = 0; index < count_ || carry != 0; ++index, carry >>= 32) {
      if (index == count_) digits_[count_++] = 0;
      carry += std::uint64_t{digits_[index]} * factor;
      digits_[index] = carry;
    }
  }

  void divide(std::uint32_t divisor) {
    std::uint64_t rest = 0;
    for (long index = count_; index-- > 0; rest %= divisor) {
      rest = rest << 32 | digits_[index];
      digits_[index] = rest / divisor;
    }
    if (digits_[count_ - 1] == 0) --count_;
    is_inexact_ |= rest != 0;
  }

  /// The nearest to this * 2^exponent.
  long double round(long exponent) const {
    const long dropped = std::max(count_ - 4, 0L);
    Wide top = 0;
    for (long index = count_; index-- > dropped;) top = top << 32 | digits_[index];
    if (is_inexact_ || std::any_of(digits_, digits_ + dropped, [](auto digit) { return digit != 0; }))
      top |= 1;
    return round_to<long double>(false, top, static_cast<int>(exponent + (32 * dropped)));
  }

 private:
  std::uint32_t* digits_;
  long count_ = 0;
  bool is_inexact_ = false;
};

long read_exponent(const char* at, const char* end) {
  long size = 0;
  for (const char* digit = at; digit != end; ++digit) {
    if (is_digit(*digit)) size = std::min((size * 10) + digit_value(*digit), 1L << 40);
  }
  return at != end && at[1] == '-' ? -size : size;
}

}  // namespace

[[gnu::noinline]] long double parse_long_decimal(const char* at, const char* end) {
  constexpr long beyond_range = 5000;  // as a power of ten
  const char* const letter = std::find_if(at, end, [](char next) { return to_lower(next) == 'e'; });
  const char* const point = std::find_if_not(at, letter, is_digit);
  const long power = read_exponent(letter, end) - std::max(letter - point - 1, 0L);
  at = std::find_if(at, letter, [](char next) { return is_digit(next) && next != '0'; });
  const long length = letter - at;
  if (length == 0 || length + power < -beyond_range) return 0;
  if (length + power > beyond_range) return infinity<long double>(false);

  // 10^power is 5^power * 2^power. Before dividing, make room for a quotient of over 128 bits.
  const long shift = power < 0 ? 16 * ((-3 * power / 16) + 10) : 0;
  Natural value((4 * (length + std::max(power, 0L))) + shift);
  for (; at != letter; ++at) {
    if (at != point) value.multiply_add(10, digit_value(*at));
  }
  for (long done = 0; done < shift; done += 16) value.multiply_add(1 << 16, 0);
  for (long rest = std::abs(power); rest > 0;) {
    std::uint32_t factor = 1;
    for (; rest > 0 && factor < 1 << 29; --rest) factor *= 5;
    if (power > 0) {
      value.multiply_add(factor, 0);
    } else {
      value.divide(factor);
    }
  }
  return value.round(power - shift);
}

}  // namespace ferry::library
