// What a GPU's support library knows of the locale. The runtime sets it at each launch, and a kernel reads it
// as it does any variable of the host's.
#pragma once

#include <cstdint>

namespace ferry::abi {

/// Each field is 0 where a GPU cannot follow the locale, so that a guard can stand for the test.
struct Locale {
  char decimal_point;
  std::uint8_t has_plain_letters;  // single bytes have the classes and cases that they have in "C"
  std::uint8_t sorts_by_bytes;
  std::uint8_t never_groups_digits;

  bool operator==(const Locale&) const = default;
};

}  // namespace ferry::abi

extern "C" [[gnu::visibility("default")]] ferry::abi::Locale ferry_locale;
