// Output to a stream. The text is made here, and written by the host if the launch commits.
#include <cstdio>
#include <cstring>

#include "support/library/text/format.hpp"
#include "support/library/text/variadic.hpp"
#include "support/primitives.hpp"

using ferry::library::length_or_decline;
using ferry::library::try_format;

namespace {

/// To name stdout would cost a fetch of the host's page that holds it.
constexpr FILE* standard_output = nullptr;

/// Room for the text of a record in the layout of runtime/gpu/print.hpp. One with none is a flush.
char* defer_text(FILE* stream, std::size_t size) {
  auto* record = static_cast<FILE**>(ferry_device_defer(ferry::abi::Deferred::print, sizeof(FILE*) + size));
  *record = stream;
  return reinterpret_cast<char*>(record + 1);
}

void write_text(FILE* stream, const void* text, std::size_t size) {
  if (size != 0) __builtin_memcpy(defer_text(stream, size), text, size);
}

int write_letter(FILE* stream, int letter) {
  *defer_text(stream, 1) = static_cast<char>(letter);
  return static_cast<unsigned char>(letter);
}

[[gnu::noinline]] int write_formatted(FILE* stream, const char* format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  const int length = try_format(nullptr, 0, format, arguments);
  if (length > 0) {
    auto* text = new char[length + 1];
    try_format(text, length + 1, format, again);
    write_text(stream, text, length);
    delete[] text;
  }
  va_end(again);
  return length;
}

}  // namespace

extern "C" {

int vfprintf(FILE* stream, const char* format, va_list arguments) {
  return length_or_decline(write_formatted(stream, format, arguments));
}
int vprintf(const char* format, va_list arguments) {
  return length_or_decline(write_formatted(standard_output, format, arguments));
}
int fprintf(FILE* stream, const char* format, ...) {
  FERRY_RETURN_WITH_ARGUMENTS(format, vfprintf(stream, format, arguments));
}
int printf(const char* format, ...) { FERRY_RETURN_WITH_ARGUMENTS(format, vprintf(format, arguments)); }

int fputc(int letter, FILE* stream) { return write_letter(stream, letter); }
int putc(int letter, FILE* stream) { return write_letter(stream, letter); }
int putchar(int letter) { return write_letter(standard_output, letter); }

int fputs(const char* text, FILE* stream) {
  write_text(stream, text, std::strlen(text));
  return 1;
}

int puts(const char* text) {
  const std::size_t length = std::strlen(text);
  char* line = defer_text(standard_output, length + 1);
  __builtin_memcpy(line, text, length);
  line[length] = '\n';
  return static_cast<int>(length + 1);
}

std::size_t fwrite(const void* data, std::size_t size, std::size_t count, FILE* stream) {
  write_text(stream, data, size * count);
  return size != 0 ? count : 0;
}

int fflush(FILE* stream) {
  defer_text(stream, 0);
  return 0;
}

// What _FORTIFY_SOURCE calls.
int __vfprintf_chk(FILE* stream, int, const char* format, va_list arguments) {
  return vfprintf(stream, format, arguments);
}
int __fprintf_chk(FILE* stream, int, const char* format, ...) {
  FERRY_RETURN_WITH_ARGUMENTS(format, vfprintf(stream, format, arguments));
}
int __printf_chk(int, const char* format, ...) {
  FERRY_RETURN_WITH_ARGUMENTS(format, vprintf(format, arguments));
}
}
