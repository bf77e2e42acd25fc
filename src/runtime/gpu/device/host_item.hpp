// Lets the host run one item of a loop, though some of its columns are on the device.
#pragma once

#include <vector>

#include "ferry/loop.hpp"
#include "runtime/gpu/mirror/device_memory.hpp"

namespace ferry::runtime {

class HostItem {
 public:
  /// Fetches that item's elements. What the item writes to them is lost.
  HostItem(const detail::Loop& loop, std::size_t item, DeviceMemory& memory);

  detail::Loop loop() const {
    return {loop_.count, loop_.body, loop_.context, columns_.data(), columns_.size()};
  }

 private:
  const detail::Loop& loop_;
  std::vector<detail::Column> columns_;
  std::vector<std::vector<char>> elements_;
};

}  // namespace ferry::runtime
