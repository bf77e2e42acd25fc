#include "runtime/gpu/transaction/pools.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/needs_cpu.hpp"

/// Only allocators that trust the size given to operator delete have this, jemalloc among them.
extern "C" [[gnu::weak]] void sdallocx(void* block, std::size_t size, int flags);

namespace ferry::runtime {
namespace {

void free_all(const std::vector<abi::PoolBlock>& blocks) {
  for (const abi::PoolBlock& block : blocks) std::free(reinterpret_cast<void*>(block.address));
}

}  // namespace

Pools::Pools(const PoolSizes& sizes) {
  // A pooled block is larger than was asked for, so deleting it would corrupt such an allocator.
  if (sdallocx != nullptr && sizes != PoolSizes{}) {
    throw NeedsCpu(Cause::code,
                   "items keep memory that they allocate, which a GPU cannot do in a program that uses "
                   "jemalloc or its like; allocate it before the loop, or run on the cpu device");
  }
  for (unsigned block_class = 0; block_class < abi::block_classes; ++block_class) {
    const std::size_t first = blocks_.size();
    for (std::uint64_t made = 0; made < sizes[block_class]; ++made) {
      void* block = std::aligned_alloc(abi::block_alignment(block_class), abi::block_size(block_class));
      if (block == nullptr || blocks_.size() == UINT32_MAX - 1) {
        free_all(blocks_);
        throw Error(Cause::environment, "the host has no memory for the blocks that the loop keeps");
      }
      blocks_.push_back({reinterpret_cast<Address>(block), 0, 0});
    }
    std::ranges::sort(blocks_.begin() + first, blocks_.end(), {}, &abi::PoolBlock::address);
    pools_.push_back({static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(sizes[block_class])});
  }
}

Pools::~Pools() { free_all(blocks_); }

std::vector<Interval> Pools::intervals() const {
  std::vector<Interval> all;
  for (unsigned block_class = 0; block_class < abi::block_classes; ++block_class) {
    for (const abi::PoolBlock& block :
         std::span(blocks_).subspan(pools_[block_class].first, pools_[block_class].count)) {
      all.push_back({block.address, block.address + abi::block_size(block_class)});
    }
  }
  return all;
}

bool Pools::has(Address address) const {
  for (unsigned block_class = 0; block_class < pools_.size(); ++block_class) {
    const auto pool = std::span(blocks_).subspan(pools_[block_class].first, pools_[block_class].count);
    const auto next = std::ranges::upper_bound(pool, address, {}, &abi::PoolBlock::address);
    if (next != pool.begin() && address - std::prev(next)->address < abi::block_size(block_class))
      return true;
  }
  return false;
}

void Pools::upload(Buffer& pool_table, Buffer& block_table, abi::LaunchBlock& block) const {
  if (empty()) return;
  block.pools = pool_table.holding(pools_);
  block.pool_blocks = block_table.holding(blocks_);
}

void Pools::download(DeviceMemory& memory, const Buffer& block_table) {
  memory.download(blocks_.data(), block_table.address(), blocks_.size() * sizeof(abi::PoolBlock));
}

bool Pools::keep_live() {
  return std::erase_if(blocks_, [](const abi::PoolBlock& block) { return block.live != 0; }) != 0;
}

}  // namespace ferry::runtime
