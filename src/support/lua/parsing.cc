#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

double power_of_ten(int exponent) {
  double power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

}  // namespace

/// Reads the decimal numbers that one exact multiplication or division gives.
int ferry_lua_parse(const String* string, double* number) {
  if (string->partial) return unknown_text;
  int place = 0;
  const auto peek = [&](int ahead = 0) {
    return place + ahead < string->length ? bytes_of(string)[place + ahead] : 0;
  };
  const auto skip_spaces = [&] {
    while (peek() == ' ' || (peek() >= '\t' && peek() <= '\r')) ++place;
  };
  const auto read_sign = [&] {
    const int sign = peek() == '-' ? -1 : 1;
    place += peek() == '-' || peek() == '+';
    return sign;
  };
  const auto read_digits = [&](double& value) {
    const int start = place;
    for (; peek() >= '0' && peek() <= '9'; ++place) value = 10 * value + (peek() - '0');
    return place - start;
  };
  skip_spaces();
  const int sign = read_sign();
  const auto starts_with = [&](int first, int second) {
    return (peek() | ' ') == first && (peek(1) | ' ') == second;
  };
  if (starts_with('0', 'x') || starts_with('0', 'b') || (starts_with('i', 'n') && (peek(2) | ' ') == 'f') ||
      (starts_with('n', 'a') && (peek(2) | ' ') == 'n')) {
    return unknown_text;
  }
  double digits = 0, exponent = 0;
  const int whole = read_digits(digits);
  place += peek() == '.';
  const int decimals = read_digits(digits);
  if (whole + decimals == 0) return 0;
  if ((peek() | ' ') == 'e') {
    ++place;
    const int direction = read_sign();
    if (read_digits(exponent) == 0) return 0;
    exponent *= direction;
  }
  skip_spaces();
  if (place != string->length) return 0;
  exponent -= decimals;
  if (digits >= 0x1p53 || __builtin_fabs(exponent) > 22) return unknown_text;
  *number = sign * (exponent < 0 ? digits / power_of_ten(-exponent) : digits * power_of_ten(exponent));
  return 1;
}

}  // namespace ferry::lua
