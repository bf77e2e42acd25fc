#pragma once

#include "format/locale.hpp"
#include "support/primitives.hpp"

namespace ferry::library {

/// Gives a field of ferry_locale, or refuses the item if it is 0.
[[gnu::always_inline]] inline char require_of_locale(char field) {
  if (field == 0) ferry_device_decline(abi::Lack::locale);
  return field;
}

inline char decimal_point() { return require_of_locale(ferry_locale.decimal_point); }
[[gnu::always_inline]] inline void require_plain_letters() {
  require_of_locale(ferry_locale.has_plain_letters);
}

}  // namespace ferry::library
