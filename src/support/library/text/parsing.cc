// strtol, strtod and their kin.
#include <fast_float/fast_float.h>

#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>

#include "support/library/numbers/binary_real.hpp"
#include "support/library/state.hpp"
#include "support/library/text/characters.hpp"
#include "support/library/text/locale.hpp"
#include "support/library/text/long_decimal.hpp"

namespace ferry::library {
namespace {

/// Skips a sign, and says whether it was a minus.
bool read_sign(const char*& at) {
  const bool negative = *at == '-';
  if (negative || *at == '+') ++at;
  return negative;
}

bool has_prefix(const char* at, char letter) { return at[0] == '0' && to_lower(at[1]) == letter; }

void report_end(char** end, const char* at) {
  if (end != nullptr) *end = const_cast<char*>(at);
}

template <class Integer>
[[gnu::noinline]] Integer parse_integer(const char* text, char** end, int base, bool allows_binary) {
  if (base < 0 || base == 1 || base > 36) {
    set_error(EINVAL);
    return 0;
  }
  const char* at = skip_space(text);
  const bool negative = read_sign(at);
  const auto read_prefix = [&](char letter, int meaning) {
    if ((base != 0 && base != meaning) || !has_prefix(at, letter) || digit_value(at[2]) >= meaning)
      return false;
    at += 2;
    base = meaning;
    return true;
  };
  if (!read_prefix('x', 16) && allows_binary) read_prefix('b', 2);
  if (base == 0) base = *at == '0' ? 8 : 10;

  using Limits = std::numeric_limits<Integer>;
  const Integer extreme = Limits::is_signed && negative ? Limits::min() : Limits::max();
  const auto limit = static_cast<std::uint64_t>(extreme);  // the least long's bits are also its magnitude
  const char* first = at;
  Wide value = 0;
  for (; digit_value(*at) < base; ++at) {
    if (value <= limit) value = value * base + digit_value(*at);
  }
  report_end(end, at == first ? text : at);
  if (value <= limit) return static_cast<Integer>(negative ? -value : value);
  set_error(ERANGE);
  return extreme;
}

/// `at` is just past "0x", and moves to the end.
template <class Real>
Real parse_hexadecimal(const char*& at, char point) {
  Wide digits = 0;
  long exponent = 0;
  for (bool after_point = false; digit_value(*at) < 16 || (*at == point && !after_point); ++at) {
    if (*at == point) {
      after_point = true;
      continue;
    }
    const bool has_room = digits >> 120 == 0;
    digits = has_room ? digits << 4 | digit_value(*at) : digits | (*at != '0' ? 1 : 0);
    exponent += (has_room ? 0 : 4) - (after_point ? 4 : 0);
  }
  if (const char* power = at + 1; to_lower(*at) == 'p') {
    const bool negative = read_sign(power);
    long size = 0;
    for (; is_digit(*power); at = ++power) size = std::min(size * 10 + digit_value(*power), 1L << 24);
    exponent += negative ? -size : size;
  }
  return round_to<Real>(false, digits, static_cast<int>(exponent));
}

/// A bound on where a number ends, so that parsing each of a long list does not measure the whole list.
const char* end_of_word(const char* at, char point) {
  while (digit_value(*at) < 36 || *at == point || (*at != '\0' && std::strchr("+-()_", *at) != nullptr)) ++at;
  return at;
}

bool has_nonzero_digit(const char* at, const char* end, char exponent_letter) {
  for (; at != end && to_lower(*at) != exponent_letter; ++at) {
    if (*at != '0' && digit_value(*at) < 16) return true;
  }
  return false;
}

template <class Real>
[[gnu::noinline]] Real parse_real(const char* text, char** end) {
  const char* start = skip_space(text);
  const bool negative = read_sign(start);
  const char point = decimal_point();
  const bool is_numeral = is_digit(*start) || *start == point;
  const bool is_hexadecimal = has_prefix(start, 'x') && digit_value(start[start[2] == point ? 3 : 2]) < 16;
  const char* at = start;
  Real value = 0;
  if (is_hexadecimal) {
    at += 2;
    value = parse_hexadecimal<Real>(at, point);
  } else if (*start != '-') {
    constexpr bool is_long = std::is_same_v<Real, long double>;
    std::conditional_t<is_long, double, Real> quick = 0;
    const fast_float::parse_options options(fast_float::chars_format::general, point);
    at = fast_float::from_chars_advanced(start, end_of_word(start, point), quick, options).ptr;
    value = quick;
    if constexpr (is_long) {
      if (is_numeral) value = parse_long_decimal(start, at);
    }
  }
  report_end(end, at == start ? text : at);
  if (at == start) return 0;
  if (is_numeral && !std::isnormal(value) && has_nonzero_digit(start, at, is_hexadecimal ? 'p' : 'e')) {
    set_error(ERANGE);
  }
  return negative ? -value : value;
}

}  // namespace

extern "C" {

// From glibc 2.38, headers send most programs to a second set of symbols, which accept "0b".
#define FERRY_DEFINE_INTEGER_PARSER(Integer, name)                                  \
  Integer plain_##name(const char* text, char** end, int base) noexcept asm(#name); \
  Integer plain_##name(const char* text, char** end, int base) noexcept {           \
    return parse_integer<Integer>(text, end, base, false);                          \
  }                                                                                 \
  Integer __isoc23_##name(const char* text, char** end, int base) noexcept {        \
    return parse_integer<Integer>(text, end, base, true);                           \
  }

FERRY_DEFINE_INTEGER_PARSER(long, strtol)
FERRY_DEFINE_INTEGER_PARSER(long, strtoll)
FERRY_DEFINE_INTEGER_PARSER(long, strtoimax)
FERRY_DEFINE_INTEGER_PARSER(unsigned long, strtoul)
FERRY_DEFINE_INTEGER_PARSER(unsigned long, strtoull)
FERRY_DEFINE_INTEGER_PARSER(unsigned long, strtoumax)

int atoi(const char* text) noexcept { return static_cast<int>(plain_strtol(text, nullptr, 10)); }
long atol(const char* text) noexcept { return plain_strtol(text, nullptr, 10); }
long long atoll(const char* text) noexcept { return plain_strtol(text, nullptr, 10); }

float strtof(const char* text, char** end) noexcept { return parse_real<float>(text, end); }
double strtod(const char* text, char** end) noexcept { return parse_real<double>(text, end); }
long double strtold(const char* text, char** end) noexcept { return parse_real<long double>(text, end); }
double atof(const char* text) noexcept { return strtod(text, nullptr); }
}

}  // namespace ferry::library
