#pragma once

#include <cstdint>

namespace ferry::abi {

/// What a device thread knows of itself. On a GPU it lives in shared memory, so keep it small.
/// It is zeroed before each item.
struct ThreadState {
  std::uint64_t item;
  std::uint64_t stack_floor;  // a recursive function stops below this address
};

}  // namespace ferry::abi
