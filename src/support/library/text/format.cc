// snprintf and its kin.
#include "support/library/text/format.hpp"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/library/text/characters.hpp"
#include "support/library/text/conversion_size.hpp"
#include "support/library/text/format_output.hpp"
#include "support/library/text/locale.hpp"
#include "support/library/text/variadic.hpp"
#include "support/primitives.hpp"

namespace ferry::library {
namespace {

long read_count(const char*& at, va_list arguments) {
  if (*at == '*') {
    ++at;
    return va_arg(arguments, int);
  }
  long count = 0;
  while (is_digit(*at)) count = count * 10 + digit_value(*at++);
  return count;
}

/// Reads the flags, the width and the precision.
Conversion read_layout(const char*& at, va_list arguments) {
  Conversion conversion;
  for (; *at == '-' || *at == '0' || *at == '#' || *at == '+' || *at == ' ' || *at == '\''; ++at) {
    conversion.left_aligned |= *at == '-';
    conversion.zero_padded |= *at == '0';
    conversion.grouped |= *at == '\'';
    conversion.alternative |= *at == '#';
    if (*at == '+' || (*at == ' ' && conversion.positive_sign == 0)) conversion.positive_sign = *at;
  }
  const long width = read_count(at, arguments);
  conversion.left_aligned |= width < 0;
  conversion.width = std::max(width, -width);
  if (*at == '.') conversion.precision = read_count(++at, arguments);
  return conversion;
}

void format_text(Output& output, Conversion conversion, std::string_view text) {
  conversion.zero_padded = false;
  output.put_field(conversion, 0, text, [](Output&) {});
}

void format_integer(Output& output, Conversion conversion, std::uint64_t value, int bits) {
  const int unused = 64 - std::min(bits, 64);
  const std::int64_t as_signed = static_cast<std::int64_t>(value << unused) >> unused;
  value = value << unused >> unused;
  char sign = 0;
  if (conversion.letter == 'd' || conversion.letter == 'i') {
    sign = as_signed < 0 ? '-' : conversion.positive_sign;
    if (as_signed < 0) value = -static_cast<std::uint64_t>(as_signed);
  }

  const bool is_hexadecimal = to_lower(conversion.letter) == 'x' || conversion.letter == 'p';
  const bool is_octal = conversion.letter == 'o';
  long least_digits = conversion.precision < 0 ? 1 : conversion.precision;
  if (is_octal && conversion.alternative) {
    least_digits = std::max<long>(least_digits, ((std::bit_width(value) + 2) / 3) + 1);
  }
  std::string_view prefix;
  if (is_hexadecimal && value != 0 && (conversion.alternative || conversion.letter == 'p')) {
    prefix = conversion.letter == 'X' ? "0X" : "0x";
  }
  conversion.zero_padded &= conversion.precision < 0;
  output.put_field(conversion, sign, prefix, [&](Output& body) {
    body.put_number(value, is_hexadecimal ? 16 : (is_octal ? 8 : 10), least_digits, conversion.letter == 'X');
  });
}

/// False if the conversion is not supported.
bool format_argument(Output& output, const Conversion& conversion, int bits, va_list arguments) {
  if (conversion.grouped && ferry_locale.never_groups_digits == 0) return false;
  switch (to_lower(conversion.letter)) {
    case 'a':
    case 'e':
    case 'f':
    case 'g': {
      const bool is_long = bits == 128;
      const Parts value =
          is_long ? take_apart(va_arg(arguments, long double)) : take_apart(va_arg(arguments, double));
      format_real(output, conversion, value, is_long);
      return true;
    }
    case 'd':
    case 'i':
    case 'o':
    case 'p':
    case 'u':
    case 'x': {
      if (conversion.letter == 'p') bits = 64;
      const std::uint64_t value = bits > 32 ? va_arg(arguments, std::uint64_t) : va_arg(arguments, unsigned);
      if (conversion.letter == 'p' && value == 0) {
        format_text(output, conversion, "(nil)");
      } else {
        format_integer(output, conversion, value, bits);
      }
      return true;
    }
    default: break;
  }
  if (conversion.letter == '%') {
    output.put('%');
  } else if (conversion.letter == 'c' && bits == 32) {
    const char letter = va_arg(arguments, int);
    format_text(output, conversion, {&letter, 1});
  } else if (conversion.letter == 's' && bits == 32) {
    const char* text = va_arg(arguments, const char*);
    if (text == nullptr) text = "(null)";
    format_text(output, conversion,
                {text, strnlen(text, conversion.precision < 0 ? -1 : conversion.precision)});
  } else {
    return false;
  }
  return true;
}

}  // namespace

[[gnu::noinline]] int try_format(char* buffer, std::size_t size, const char* format,
                                 va_list arguments) noexcept {
  Output output(buffer, size);
  while (*format != '\0') {
    if (const char letter = *format++; letter != '%') {
      output.put(letter);
      continue;
    }
    Conversion conversion = read_layout(format, arguments);
    const int bits = read_size(format);
    conversion.letter = *format++;
    if (!format_argument(output, conversion, bits, arguments)) return -1;
  }
  if (size > 0) buffer[std::min(output.size(), size - 1)] = '\0';
  return static_cast<int>(output.size());
}

extern "C" {

int vsnprintf(char* buffer, std::size_t size, const char* format, va_list arguments) noexcept {
  return length_or_decline(try_format(buffer, size, format, arguments));
}

int vsprintf(char* buffer, const char* format, va_list arguments) noexcept {
  return vsnprintf(buffer, -1, format, arguments);
}

int snprintf(char* buffer, std::size_t size, const char* format, ...) noexcept {
  FERRY_RETURN_WITH_ARGUMENTS(format, vsnprintf(buffer, size, format, arguments));
}

int vasprintf(char** text, const char* format, va_list arguments) noexcept {
  va_list again;
  va_copy(again, arguments);
  const int length = vsnprintf(nullptr, 0, format, arguments);
  *text = static_cast<char*>(std::malloc(length + 1));
  vsnprintf(*text, length + 1, format, again);
  va_end(again);
  return length;
}

int asprintf(char** text, const char* format, ...) noexcept {
  FERRY_RETURN_WITH_ARGUMENTS(format, vasprintf(text, format, arguments));
}

int sprintf(char* buffer, const char* format, ...) noexcept {
  FERRY_RETURN_WITH_ARGUMENTS(format, vsprintf(buffer, format, arguments));
}

// What _FORTIFY_SOURCE calls.
int __vsnprintf_chk(char* buffer, std::size_t size, int, std::size_t room, const char* format,
                    va_list arguments) noexcept {
  if (size > room) ferry_device_raise();
  return vsnprintf(buffer, size, format, arguments);
}

int __vsprintf_chk(char* buffer, int, std::size_t room, const char* format, va_list arguments) noexcept {
  const int length = vsnprintf(buffer, room, format, arguments);
  if (static_cast<std::size_t>(length) >= room) ferry_device_raise();
  return length;
}

int __snprintf_chk(char* buffer, std::size_t size, int level, std::size_t room, const char* format,
                   ...) noexcept {
  FERRY_RETURN_WITH_ARGUMENTS(format, __vsnprintf_chk(buffer, size, level, room, format, arguments));
}

int __sprintf_chk(char* buffer, int level, std::size_t room, const char* format, ...) noexcept {
  FERRY_RETURN_WITH_ARGUMENTS(format, __vsprintf_chk(buffer, level, room, format, arguments));
}
}

}  // namespace ferry::library
