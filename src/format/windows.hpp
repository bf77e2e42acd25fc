// A checked access first tries one stretch of memory that is known to be on the device. Only outside it does
// it consult the page table.
//
// Window k + 1 lies around the recipe's k-th likely range. Window 0 is the runtime's guess for the rest, and
// the last is its guess for vtables.
#pragma once

#include <array>

#include "format/hash.hpp"

namespace ferry::abi {

struct Window {
  Address begin;
  std::uint64_t readable;  // bytes, in whole pages
  std::uint64_t writable;  // the same, or 0 if a store must mark its page

  bool operator==(const Window&) const = default;
};

inline constexpr unsigned window_count = 16;
inline constexpr unsigned vtable_window = window_count - 1;
using Windows = std::array<Window, window_count>;

/// In the kernel's constant memory. A kernel need not have them.
inline constexpr const char* windows_name = "ferry_windows";

}  // namespace ferry::abi
