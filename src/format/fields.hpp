#pragma once

#include <cstdint>

namespace ferry::abi {

/// Checked loads at smaller constant offsets from one pointer share the test of its window.
inline constexpr std::uint64_t field_reach = 256;

}  // namespace ferry::abi
