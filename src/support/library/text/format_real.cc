#include <algorithm>
#include <cstdlib>

#include "support/library/text/characters.hpp"
#include "support/library/text/format_output.hpp"
#include "support/library/text/locale.hpp"

namespace ferry::library {
namespace {

/// The exact decimal expansion of a binary value: m / 2^k is m * 5^k / 10^k.
class Decimal {
 public:
  explicit Decimal(const Parts& value) {
    const int zeros = value.is_zero() ? 0 : std::countr_zero(value.significand);
    const int exponent = value.is_zero() ? 0 : value.exponent + zeros;
    digits_ = static_cast<unsigned char*>(std::malloc(22 + std::abs(exponent)));
    multiply_add(0, value.significand >> zeros);
    least_place_ = std::min(exponent, 0);
    for (int rest = std::abs(exponent); rest > 0;) {
      std::uint64_t factor = 1;
      for (; rest > 0 && factor < std::uint64_t{1} << 56; --rest) factor *= exponent < 0 ? 5 : 2;
      multiply_add(factor, 0);
    }
  }
  Decimal(const Decimal&) = delete;
  ~Decimal() { std::free(digits_); }

  /// The power of ten of the first digit.
  long exponent() const { return count_ == 0 ? 0 : least_place_ + count_ - 1; }

  int digit(long place) const {
    return place >= least_place_ && place < least_place_ + count_ ? digits_[place - least_place_] : 0;
  }

  /// Keeps the digits from 10^place up, rounding a tie to even.
  [[gnu::noinline]] void round_at(long place) {
    const long dropped = place - least_place_;
    if (dropped <= 0) return;
    const bool breaks_tie =
        digit(place) % 2 == 1 ||
        std::any_of(digits_, digits_ + std::min(dropped - 1, count_), [](int value) { return value != 0; });
    const bool goes_up = digit(place - 1) > 5 || (digit(place - 1) == 5 && breaks_tie);
    count_ = std::max(count_ - dropped, 0L);
    for (long index = 0; index < count_; ++index) digits_[index] = digits_[index + dropped];
    least_place_ = place;
    multiply_add(1, goes_up ? 1 : 0);
  }

 private:
  [[gnu::noinline]] void multiply_add(std::uint64_t factor, std::uint64_t carry) {
    for (long index = 0; index < count_ || carry != 0; ++index, carry /= 10) {
      if (index == count_) digits_[count_++] = 0;
      carry += digits_[index] * factor;
      digits_[index] = carry % 10;
    }
  }

  unsigned char* digits_;  // the least significant first
  long count_ = 0;
  long least_place_ = 0;
};

void put_exponent(Output& output, char letter, long exponent, int least_digits) {
  output.put(letter);
  output.put(exponent < 0 ? '-' : '+');
  output.put_number(std::abs(exponent), 10, least_digits);
}

void format_decimal(Output& output, const Conversion& conversion, char sign, const Parts& value) {
  Decimal decimal(value);
  const int style = to_lower(conversion.letter);
  long decimals = conversion.precision < 0 ? 6 : conversion.precision;
  if (style == 'g') decimals = std::max(decimals - 1, 0L);
  decimal.round_at((style == 'f' ? 0 : decimal.exponent()) - decimals);

  const long exponent = decimal.exponent();
  const bool is_scientific = style == 'e' || (style == 'g' && (exponent < -4 || exponent > decimals));
  const long units = is_scientific ? exponent : 0;
  long last = (style == 'f' ? 0 : exponent) - decimals;
  while (style == 'g' && !conversion.alternative && last < units && decimal.digit(last) == 0) ++last;

  output.put_field(conversion, sign, "", [&](Output& body) {
    for (long place = std::max(exponent, units); place >= last; --place) {
      body.put('0' + decimal.digit(place));
      if (place == units && (last < units || conversion.alternative)) body.put(decimal_point());
    }
    if (is_scientific) put_exponent(body, is_upper(conversion.letter) ? 'E' : 'e', exponent, 2);
  });
}

/// As in glibc, a double's first digit has one bit and a long double's four.
void format_hexadecimal(Output& output, const Conversion& conversion, char sign, const Parts& value,
                        bool is_long_double) {
  const int least = is_long_double ? Format<long double>::least_exponent : Format<double>::least_exponent;
  const int unit = std::max(value.exponent + (is_long_double ? 0 : 11), least);
  Wide digits = value.is_zero() ? 0 : value.significand >> (unit - value.exponent);
  int count = is_long_double ? 15 : 13;
  int exponent = value.is_zero() ? 0 : unit + (4 * count);
  for (; count > 0 && digits % 16 == 0; --count) digits /= 16;
  if (conversion.precision >= 0 && conversion.precision < count) {
    digits = shift_and_round(digits, 4 * (count - conversion.precision));
    count = conversion.precision;
  }
  if (digits >> (4 * count) > 15) {
    digits /= 16;
    exponent += 4;
  }

  const bool in_capitals = is_upper(conversion.letter);
  output.put_field(conversion, sign, in_capitals ? "0X" : "0x", [&](Output& body) {
    body.put_number(digits >> (4 * count), 16, 1, in_capitals);
    if (count > 0 || conversion.precision > 0 || conversion.alternative) body.put(decimal_point());
    body.put_number(digits & ((Wide{1} << (4 * count)) - 1), 16, count, in_capitals);
    body.put('0', conversion.precision - count);
    put_exponent(body, in_capitals ? 'P' : 'p', exponent, 1);
  });
}

}  // namespace

[[gnu::noinline]] void format_real(Output& output, Conversion conversion, const Parts& value,
                                   bool is_long_double) {
  const char sign = value.negative ? '-' : conversion.positive_sign;
  if (value.kind != Parts::finite) {
    conversion.zero_padded = false;
    const std::string_view names = is_upper(conversion.letter) ? "INFNAN" : "infnan";
    const std::string_view name(names.data() + (value.kind == Parts::infinite ? 0 : 3), 3);
    output.put_field(conversion, sign, name, [](Output&) {});
  } else if (to_lower(conversion.letter) == 'a') {
    format_hexadecimal(output, conversion, sign, value, is_long_double);
  } else {
    format_decimal(output, conversion, sign, value);
  }
}

}  // namespace ferry::library
