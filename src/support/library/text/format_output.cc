#include "support/library/text/format_output.hpp"

#include <array>

namespace ferry::library {

[[gnu::noinline]] void Output::put(char letter, long count) {
  for (; count > 0; --count, ++size_) {
    if (size_ < room_) buffer_[size_] = letter;
  }
}

[[gnu::noinline]] void Output::put(std::string_view text) {
  for (const char letter : text) put(letter);
}

[[gnu::noinline]] void Output::put_number(std::uint64_t value, unsigned base, long least_digits,
                                          bool in_capitals) {
  std::array<char, 64> digits;
  long count = 0;
  for (; value != 0; value /= base) {
    const unsigned digit = value % base;
    digits[count++] = digit < 10 ? '0' + digit : (in_capitals ? 'A' : 'a') + digit - 10;
  }
  put('0', least_digits - count);
  while (count > 0) put(digits[--count]);
}

}  // namespace ferry::library
