// Blocks of the host's allocator, lent to a loop whose allocations outlive it (support/device/heap.cc).
#pragma once

#include <array>
#include <vector>

#include "runtime/gpu/mirror/device_memory.hpp"

namespace ferry::runtime {

using PoolSizes = std::array<std::uint64_t, abi::block_classes>;

class Pools {
 public:
  explicit Pools(const PoolSizes& sizes);
  Pools(const Pools&) = delete;
  Pools& operator=(const Pools&) = delete;
  /// Frees every block that `keep_live` has not given to the program.
  ~Pools();

  bool empty() const { return blocks_.empty(); }
  std::vector<Interval> intervals() const;
  bool has(Address address) const;

  void upload(Buffer& pool_table, Buffer& block_table, abi::LaunchBlock& block) const;
  /// Reads which blocks the loop has kept.
  void download(DeviceMemory& memory, const Buffer& block_table);
  /// Gives those blocks to the program. Returns whether there were any.
  bool keep_live();

 private:
  std::vector<abi::Pool> pools_;
  std::vector<abi::PoolBlock> blocks_;
};

}  // namespace ferry::runtime
