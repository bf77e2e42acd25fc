// The large static arrays of an object from `ferry cc`. Each has pages of its own, so it can stay on a GPU as
// a heap block does. Users' object files hold this layout.
#pragma once

#include <cstdint>

namespace ferry::abi {

struct LargeStatic {
  void* pages;  // null at the end of a list
  std::uint64_t size;
};

inline constexpr std::uint64_t least_large_static = 64 << 10;

}  // namespace ferry::abi

extern "C" void ferry_register_statics(const ferry::abi::LargeStatic* list);
extern "C" void ferry_unregister_statics(const ferry::abi::LargeStatic* list);
