#pragma once

#include <compare>
#include <cstdint>

namespace ferry::abi {

using Address = std::uint64_t;

/// XXH3's 128 bits.
struct Hash {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  auto operator<=>(const Hash&) const = default;
  void serialize(auto& archive) { archive(low, high); }
};

}  // namespace ferry::abi
