// Allocations as blocks. Each is carved from a larger one of the program's own allocator, so
// that it has whole pages and margins.
#pragma once

#include <cstddef>

#include "runtime/memory/block.hpp"

namespace ferry::runtime {

/// Only some allocations between these sizes become blocks: see SmallBlocks.
inline constexpr std::size_t least_heap_block = 1 << 10;
inline constexpr std::size_t least_large_block = Block::least_span;

/// Null if there is no memory, or no room for such a block. It leaves `errno` as it was.
void* allocate_block(std::size_t size, std::size_t alignment, bool is_zeroed);
/// As realloc. Null leaves the block as it was.
void* resize_block(Block& block, std::size_t size);
void free_block(Block& block);

/// Null unless `allocate_block` returned the pointer.
inline Block* heap_block_of(const void* pointer) {
  if (address_of(pointer) % abi::page_size != 0 || pointer == nullptr) return nullptr;
  Block* block = block_at(address_of(pointer));
  return block != nullptr && block->kind == Block::heap && block->pages.begin == address_of(pointer)
             ? block
             : nullptr;
}

/// As memset, but what a device has is set there.
void fill_memory(Interval bytes, unsigned char value);

}  // namespace ferry::runtime
