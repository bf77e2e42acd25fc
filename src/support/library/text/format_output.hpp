// What printf's conversions share.
#pragma once

#include <cstddef>
#include <string_view>

#include "support/library/numbers/binary_real.hpp"

namespace ferry::library {

struct Conversion {
  bool left_aligned = false;
  bool zero_padded = false;
  bool alternative = false;  // the # flag
  bool grouped = false;      // the ' flag
  char positive_sign = 0;
  char letter = 0;
  long width = 0;
  long precision = -1;  // negative when absent
};

/// Counts all that is written, and keeps as much as fits.
class Output {
 public:
  Output(char* buffer, std::size_t room) : buffer_(buffer), room_(room) {}

  std::size_t size() const { return size_; }

  void put(char letter, long count = 1);
  void put(std::string_view text);
  void put_number(std::uint64_t value, unsigned base, long least_digits, bool in_capitals = false);

  /// Writes a sign, a prefix and what `write_body(Output&)` writes, padded to the conversion's width.
  template <class Body>
  void put_field(const Conversion& conversion, char sign, std::string_view prefix, Body write_body) {
    Output measure(nullptr, 0);
    if (conversion.width > 0) write_body(measure);
    const long padding =
        conversion.width - static_cast<long>(measure.size() + prefix.size()) - (sign != 0 ? 1 : 0);
    if (!conversion.left_aligned && !conversion.zero_padded) put(' ', padding);
    if (sign != 0) put(sign);
    put(prefix);
    if (!conversion.left_aligned && conversion.zero_padded) put('0', padding);
    write_body(*this);
    if (conversion.left_aligned) put(' ', padding);
  }

 private:
  char* buffer_;
  std::size_t room_;
  std::size_t size_ = 0;
};

/// %a, %e, %f and %g, with every digit exact.
void format_real(Output& output, Conversion conversion, const Parts& value, bool is_long_double);

}  // namespace ferry::library
