#include "cli/table/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <vector>

#include "base/spelling.hpp"
#include "cli/table/text.hpp"

// glibc has these, but declares them only to GCC.
extern "C" __float128 strtof128(const char* text, char** end) noexcept;
extern "C" int strfromf128(char* out, std::size_t size, const char* format, __float128 value) noexcept;

namespace ferry::cli {
namespace {

using abi::Field;
using Bits = unsigned __int128;

/// Holds any signed or unsigned 128-bit value.
struct Integer {
  bool negative = false;
  Bits magnitude = 0;
};

unsigned width_of(const Field& field) { return field.bit_width ? field.bit_width : 8 * field.size; }
bool is_signed(const Field& field) {
  return field.kind == Field::signed_integer || field.kind == Field::character;
}

Bits largest(const Field& field) {
  return field.kind == Field::boolean ? 1 : ~Bits{0} >> (128 - width_of(field)) >> (is_signed(field) ? 1 : 0);
}

/// The magnitude of the lowest value.
Bits lowest(const Field& field) { return is_signed(field) ? largest(field) + 1 : 0; }

std::string out_of_range(const Field& field) {
  return fmt::format("is outside the range {}{} to {}", is_signed(field) ? "-" : "", lowest(field),
                     largest(field));
}

Integer load_integer(const Field& field, const std::byte* element) {
  const std::byte* at = element + field.offset;
  Bits bits = 0;
  if (field.bit_width == 0) std::memcpy(&bits, at, field.size);
  for (unsigned bit = 0, place = field.bit_offset; bit < field.bit_width; ++bit, ++place) {
    bits |= Bits{std::to_integer<unsigned>(at[place / 8] >> (place % 8)) & 1U} << bit;
  }
  if (is_signed(field) && bits > largest(field)) return {true, 2 * lowest(field) - bits};
  return {false, bits};
}

Problem store_integer(Integer value, const Field& field, std::byte* element) {
  if (value.magnitude > (value.negative ? lowest(field) : largest(field))) return out_of_range(field);
  std::byte* at = element + field.offset;
  const Bits bits = value.negative ? -value.magnitude : value.magnitude;
  if (field.bit_width == 0) std::memcpy(at, &bits, field.size);
  for (unsigned bit = 0, place = field.bit_offset; bit < field.bit_width; ++bit, ++place) {
    const std::byte mask = std::byte{1} << (place % 8);
    at[place / 8] = (bits >> bit & 1) != 0 ? at[place / 8] | mask : at[place / 8] & ~mask;
  }
  return {};
}

/// Calls `visit` with a zero of the field's floating-point type.
auto with_real_type(const Field& field, auto visit) {
  if (field.kind == Field::extended) return visit(0.0L);
  if (field.size == sizeof(double)) return visit(0.0);
  if (field.size == sizeof(float)) return visit(0.0F);
  if (field.size == sizeof(_Float16)) return visit(_Float16{0});
  return visit(__float128{0});
}

template <class Real>
Real load_real(const Field& field, const std::byte* element) {
  Real value;
  std::memcpy(&value, element + field.offset, sizeof value);
  return value;
}

template <class Real>
Problem store_real(Real value, bool was_finite, const Field& field, std::byte* element) {
  if (was_finite && __builtin_isinf(value)) {
    return fmt::format("is too large for a {}-bit floating-point number",
                       field.kind == Field::extended ? 80 : width_of(field));
  }
  std::memcpy(element + field.offset, &value, sizeof value);
  return {};
}

template <class Real>
Problem parse_real(std::string_view text, const Field& field, std::byte* element) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::conditional_t<std::is_floating_point_v<Real>, Real, double> parsed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), parsed);
  if (error == std::errc::invalid_argument || end != text.end()) return "is not a number";
  const bool finite = error != std::errc() || std::isfinite(parsed);
  // from_chars has no 128-bit form, and does not tell underflow, which is harmless, from overflow.
  if (error != std::errc() || std::is_same_v<Real, __float128>) {
    return store_real(static_cast<Real>(strtof128(std::string(text).c_str(), nullptr)), finite, field,
                      element);
  }
  return store_real(static_cast<Real>(parsed), finite, field, element);
}

/// Appends a digit, or returns false on overflow.
bool push_digit(Bits& value, unsigned base, unsigned digit) {
  return !__builtin_mul_overflow(value, Bits{base}, &value) &&
         !__builtin_add_overflow(value, Bits{digit}, &value);
}

/// Rewrites "12.0" or "1.2e3" as digits alone. Going through a floating-point number would lose some.
std::optional<std::string> whole_digits(std::string_view text) {
  constexpr int beyond_any_integer = 40;
  const std::size_t mark = std::min(text.find_first_of("eE"), text.size());
  std::string_view exponent = mark < text.size() ? text.substr(mark + 1) : "0";
  drop_prefix(exponent, "+");
  const std::optional<int> power = to_integer<int>(exponent);
  std::string digits(text.substr(0, mark));
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!power || digits.empty() || !all_digits(digits)) return std::nullopt;
  const std::size_t length = std::clamp<long>(static_cast<long>(point) + *power, 0,
                                              static_cast<long>(digits.size()) + beyond_any_integer);
  if (digits.find_first_not_of('0', length) != digits.npos) return std::nullopt;
  digits.resize(length, '0');
  return digits;
}

Problem parse_integer(std::string_view text, const Field& field, std::byte* element) {
  Integer value{.negative = drop_prefix(text, "-")};
  if (!value.negative) drop_prefix(text, "+");
  const unsigned base = drop_prefix(text, "0x") || drop_prefix(text, "0X") ? 16 : 10;
  std::optional<std::string> digits;
  if (text.empty()) return "is not a whole number";
  if (base == 10 && !all_digits(text)) {
    digits = whole_digits(text);
    if (!digits) return "is not a whole number";
    text = *digits;
  }
  for (const char c : text) {
    const std::size_t digit = is_digit(c) ? c - '0' : std::string_view("0123456789abcdef").find(to_lower(c));
    if (digit >= base) return "is not a whole number";
    if (!push_digit(value.magnitude, base, digit)) return out_of_range(field);
  }
  return store_integer(value, field, element);
}

Problem parse_boolean(std::string_view text, const Field& field, std::byte* element) {
  constexpr std::array<std::string_view, 8> words = {"false", "true", "no", "yes", "f", "t", "n", "y"};
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (same_letters(text, words[i])) return store_integer({false, i % 2}, field, element);
  }
  if (parse_integer(text, field, element)) return "is not true, false, yes, no, 1 or 0";
  return {};
}

Problem parse_character(std::string_view text, const Field& field, std::byte* element) {
  if (text.size() == 1 && !is_digit(text[0])) {
    return store_integer({text[0] < 0, static_cast<Bits>(std::abs(text[0]))}, field, element);
  }
  if (parse_integer(text, field, element)) return "is neither one letter nor a number that fits a char";
  return {};
}

/// The bits of an enumerator's value are those of the field's own type.
Integer enumerator_value(std::int64_t value, const Field& field) {
  if (value < 0 && is_signed(field)) return {true, -static_cast<Bits>(value)};
  return {false, static_cast<std::uint64_t>(value) & largest(field)};
}

Problem parse_enumerator(std::string_view text, const Field& field, std::byte* element) {
  if (text.find_first_of("+-0123456789") == 0) return parse_integer(text, field, element);
  if (const std::size_t scope = text.rfind("::"); scope != text.npos) text.remove_prefix(scope + 2);
  const std::int64_t* found = nullptr;
  bool ambiguous = false;
  for (const auto& [name, value] : field.enumerators) {
    if (name == text) return store_integer(enumerator_value(value, field), field, element);
    if (!same_letters(name, text)) continue;
    ambiguous = ambiguous || (found && *found != value);
    found = &value;
  }
  if (ambiguous) return "matches several enumerators that differ only in letter case";
  if (found) return store_integer(enumerator_value(*found, field), field, element);
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> names;
  names.reserve(field.enumerators.size());
  for (const auto& enumerator : field.enumerators) names.push_back(enumerator.first);
  const std::string suggestion = runtime::suggest_nearest(text, names);
  if (names.size() > most_listed) names.resize(most_listed), names.emplace_back("...");
  return fmt::format("is not one of {}{}", fmt::join(names, ", "), suggestion);
}

Problem store_text(std::string_view text, const Field& field, std::byte* element) {
  if (text.size() > field.size) return fmt::format("is too long for char[{}]", field.size);
  std::memset(element + field.offset, 0, field.size);
  text.copy(reinterpret_cast<char*>(element + field.offset), text.size());
  return {};
}

template <class Real>
void append_real(std::string& out, Real value) {
  std::array<char, 64> text;
  if (__builtin_isnan(value)) {
    out += "nan";
  } else if constexpr (std::is_floating_point_v<Real>) {
    out.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr - text.data());
  } else {
    // No library here has the shortest form for 16 and 128 bits, so add digits until it reads back.
    for (int digits = 1;; ++digits) {
      strfromf128(text.data(), text.size(), fmt::format("%.{}g", digits).c_str(), value);
      if (static_cast<Real>(strtof128(text.data(), nullptr)) == value) break;
    }
    out += text.data();
  }
}

void append_integer(std::string& out, Integer value, const Field& field) {
  for (const auto& [name, number] : field.enumerators) {
    const Integer named = enumerator_value(number, field);
    if (named.negative != value.negative || named.magnitude != value.magnitude) continue;
    out += name;
    return;
  }
  if (field.kind == Field::boolean) {
    out += value.magnitude ? "true" : "false";
  } else if (field.kind == Field::character && !value.negative &&
             is_letter(static_cast<char>(value.magnitude))) {
    out += static_cast<char>(value.magnitude);
  } else {
    if (value.negative) out += '-';
    out += value.magnitude >> 64 ? fmt::to_string(value.magnitude)
                                 : fmt::to_string(static_cast<std::uint64_t>(value.magnitude));
  }
}

}  // namespace

Problem parse_value(std::string_view text, const Field& field, std::byte* element) {
  if (is_real(field)) {
    return with_real_type(field, [&]<class Real>(Real) { return parse_real<Real>(text, field, element); });
  }
  if (!field.enumerators.empty()) return parse_enumerator(text, field, element);
  switch (field.kind) {
    case Field::text: return store_text(text, field, element);
    case Field::boolean: return parse_boolean(text, field, element);
    case Field::character: return parse_character(text, field, element);
    default: return parse_integer(text, field, element);
  }
}

Problem store_number(long double number, const Field& field, std::byte* element) {
  if (is_real(field)) {
    return with_real_type(field, [&]<class Real>(Real) {
      return store_real(static_cast<Real>(number), std::isfinite(number), field, element);
    });
  }
  if (field.kind == Field::text) return "is a number, where text is needed";
  if (number != std::trunc(number)) return "is not a whole number";
  if (std::abs(number) >= 0x1p128L) return out_of_range(field);
  return store_integer({number < 0, static_cast<Bits>(std::abs(number))}, field, element);
}

long double load_number(const Field& field, const std::byte* element) {
  if (is_real(field)) {
    return with_real_type(
        field, [&]<class Real>(Real) { return static_cast<long double>(load_real<Real>(field, element)); });
  }
  const Integer value = load_integer(field, element);
  return (value.negative ? -1.0L : 1.0L) * static_cast<long double>(value.magnitude);
}

void copy_value(const Field& from, const std::byte* source, const Field& to, std::byte* target) {
  if (from.bit_width || to.bit_width) {
    store_integer(load_integer(from, source), to, target);
  } else {
    std::memcpy(target + to.offset, source + from.offset, from.size);
  }
}

void append_value(std::string& out, const Field& field, const std::byte* element) {
  if (is_real(field)) {
    with_real_type(field, [&]<class Real>(Real) { append_real(out, load_real<Real>(field, element)); });
  } else if (field.kind == Field::text) {
    const char* text = reinterpret_cast<const char*>(element + field.offset);
    out.append(text, strnlen(text, field.size));
  } else {
    append_integer(out, load_integer(field, element), field);
  }
}

std::string value_text(const Field& field, const std::byte* element) {
  std::string text;
  append_value(text, field, element);
  return text;
}

}  // namespace ferry::cli
