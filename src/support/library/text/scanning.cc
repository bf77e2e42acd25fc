// sscanf, without pointers, wide characters, allocation by %m or numbered arguments.
#include <algorithm>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "support/library/text/characters.hpp"
#include "support/library/text/conversion_size.hpp"
#include "support/library/text/variadic.hpp"
#include "support/primitives.hpp"

namespace ferry::library {
namespace {

/// The letters between the brackets of %[...].
struct LetterSet {
  const char* begin;
  const char* end;
  bool is_inverted;

  bool contains(unsigned char letter) const {
    for (const char* at = begin; at != end; ++at) {
      const unsigned char least = *at;
      if (at + 2 < end && at[1] == '-') at += 2;
      if (letter >= least && letter <= static_cast<unsigned char>(*at)) return !is_inverted;
    }
    return is_inverted;
  }
};

LetterSet read_set(const char*& format) {
  const bool is_inverted = *format == '^';
  const char* begin = is_inverted ? format + 1 : format;
  const char* end = *begin != '\0' ? std::strchr(begin + 1, ']') : nullptr;
  if (end == nullptr) ferry_device_decline(abi::Lack::scan_format);
  format = end + 1;
  return {begin, end, is_inverted};
}

struct Field {
  char letter;
  int bits;
  std::size_t width;  // 0 when absent
  void* target;       // null when the field is skipped

  void store(const void* value, std::size_t size) const {
    if (target != nullptr) __builtin_memcpy(target, value, size);
  }
  void store_integer(unsigned long value) const { store(&value, std::min(bits, 64) / 8); }
};

// Each of these returns how many letters it took.

std::size_t scan_text(const char* text, const Field& field, const char*& format) {
  if (field.bits != 32) ferry_device_decline(abi::Lack::scan_format);
  const LetterSet set = field.letter == '[' ? read_set(format) : LetterSet{nullptr, nullptr, true};
  const std::size_t limit = field.width != 0 ? field.width : (field.letter == 'c' ? 1 : -1);
  std::size_t length = 0;
  while (length < limit && text[length] != '\0' && set.contains(text[length]) &&
         (field.letter != 's' || !is_space(text[length]))) {
    ++length;
  }
  field.store(text, length);
  if (field.target != nullptr && field.letter != 'c' && length != 0)
    static_cast<char*>(field.target)[length] = '\0';
  return length;
}

std::size_t scan_number(const char* text, const Field& field) {
  char* const copy = field.width != 0 ? strndup(text, field.width) : nullptr;
  if (copy != nullptr) text = copy;
  char* end = nullptr;
  const auto keep = [&](auto value) {
    if (end != text) field.store(&value, sizeof value);
  };
  const auto keep_integer = [&](unsigned long value) {
    if (end != text) field.store_integer(value);
  };
  switch (to_lower(field.letter)) {
    case 'a':
    case 'e':
    case 'f':
    case 'g':
      if (field.bits == 32) keep(std::strtof(text, &end));
      if (field.bits == 64) keep(std::strtod(text, &end));
      if (field.bits == 128) keep(std::strtold(text, &end));
      break;
    case 'd': keep_integer(std::strtol(text, &end, 10)); break;
    case 'i': keep_integer(std::strtol(text, &end, 0)); break;
    case 'o': keep_integer(std::strtoul(text, &end, 8)); break;
    case 'u': keep_integer(std::strtoul(text, &end, 10)); break;
    case 'x': keep_integer(std::strtoul(text, &end, 16)); break;
    default: break;
  }
  if (end == nullptr) ferry_device_decline(abi::Lack::scan_format);
  const std::size_t length = end - text;
  std::free(copy);
  return length;
}

}  // namespace

// glibc's headers choose among these names.
extern "C" {

[[gnu::noinline]] int __isoc99_vsscanf(const char* const text, const char* format,
                                       va_list arguments) noexcept {
  const char* at = text;
  int stored = 0;
  const auto failure = [&] { return *at == '\0' && stored == 0 ? -1 : stored; };
  while (*format != '\0') {
    const char letter = *format++;
    const bool is_percent_sign = letter == '%' && *format == '%';
    if (is_space(letter) || is_percent_sign) at = skip_space(at);
    if (is_space(letter)) continue;
    if (letter != '%' || is_percent_sign) {
      if (is_percent_sign) ++format;
      if (*at != letter) return failure();
      ++at;
      continue;
    }
    Field field{};
    if (*format == '*') {
      ++format;
    } else {
      field.target = va_arg(arguments, void*);
    }
    while (is_digit(*format)) field.width = field.width * 10 + digit_value(*format++);
    field.bits = read_size(format);
    field.letter = *format++;
    if (field.letter == 'n') {
      field.store_integer(at - text);
      continue;
    }
    const bool keeps_space = field.letter == 'c' || field.letter == '[';
    if (!keeps_space) at = skip_space(at);
    const std::size_t length =
        keeps_space || field.letter == 's' ? scan_text(at, field, format) : scan_number(at, field);
    if (length == 0) return failure();
    at += length;
    if (field.target != nullptr) ++stored;
  }
  return stored;
}

int __isoc23_vsscanf(const char* text, const char* format, va_list arguments) noexcept {
  return __isoc99_vsscanf(text, format, arguments);
}
int __isoc99_sscanf(const char* text, const char* format, ...) noexcept {
  FERRY_RETURN_WITH_ARGUMENTS(format, __isoc99_vsscanf(text, format, arguments));
}
int __isoc23_sscanf(const char* text, const char* format, ...) noexcept {
  FERRY_RETURN_WITH_ARGUMENTS(format, __isoc99_vsscanf(text, format, arguments));
}
}

}  // namespace ferry::library
