#pragma once

#include <cstdarg>
#include <cstddef>

#include "support/primitives.hpp"

namespace ferry::library {

/// As vsnprintf, but gives -1 for numbered arguments, wide characters, grouped digits, %m and %n.
int try_format(char* buffer, std::size_t size, const char* format, va_list arguments) noexcept;

/// Apart from the formatting and inline, so that the error has the user's line.
inline int length_or_decline(int length) {
  if (length < 0) ferry_device_decline(abi::Lack::print_format);
  return length;
}

}  // namespace ferry::library
