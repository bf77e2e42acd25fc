// The table has two levels. Its unit, a cell, is no longer than any span, so at most two blocks meet a cell:
// one that begins in it, and one that comes from below.
#include "runtime/memory/block.hpp"

#include <array>

#include "runtime/memory/protection.hpp"

namespace ferry::runtime {
namespace {

constexpr std::uint64_t cell_size = Block::least_span;
constexpr std::uint64_t leaf_cells = (std::uint64_t{1} << 30) / cell_size;

struct Leaf {
  std::array<std::atomic<std::uint32_t>, leaf_cells>
      cells_back;  // to where the block from below begins, or 0
  std::array<Block, leaf_cells> blocks;
};

constinit std::array<std::atomic<Leaf*>, address_limit / cell_size / leaf_cells> leaves{};

Leaf* leaf_of(std::uint64_t cell) { return leaves[cell / leaf_cells].load(std::memory_order_acquire); }

bool make_leaf(std::atomic<Leaf*>& leaf) {
  if (leaf != nullptr) return true;
  auto* made = static_cast<Leaf*>(map_zeros(sizeof(Leaf)));
  if (Leaf* none = nullptr; made != nullptr && !leaf.compare_exchange_strong(none, made))
    unmap_pages(bytes_at(address_of(made), sizeof(Leaf)));
  return leaf != nullptr;
}

void mark_later_cells(Interval span, bool is_used) {
  const std::uint64_t first = span.begin / cell_size;
  for (std::uint64_t cell = first + 1; cell * cell_size < span.end; ++cell)
    leaf_of(cell)->cells_back[cell % leaf_cells].store(is_used ? cell - first : 0, std::memory_order_release);
}

}  // namespace

Block* add_block(Block::Kind kind, Interval pages, Interval span, void* allocation) {
  if (size_of(span) < Block::least_span || size_of(span) > Block::largest_span || span.end > address_limit ||
      first_block_in(span) != nullptr) {
    return nullptr;
  }
  const std::uint64_t first = span.begin / cell_size;
  for (std::uint64_t leaf = first / leaf_cells; leaf <= (span.end - 1) / cell_size / leaf_cells; ++leaf) {
    if (!make_leaf(leaves[leaf])) return nullptr;
  }
  Block& block = leaf_of(first)->blocks[first % leaf_cells];
  block.pages = pages;
  block.allocation = allocation;
  block.kind = kind;
  block.has_huge_pages = kind == Block::array;
  block.small_size = 0;
  block.bar = nullptr;
  block.zeros_at = 0;
  block.span_begin = span.begin;
  block.span_end = span.end;
  mark_later_cells(span, true);
  return &block;
}

void remove_block(Block& block) {
  mark_later_cells(block.span(), false);
  ++block.life;
  block.span_end = 0;
}

Block* block_at(Address address) { return first_block_in({address, address + 1}); }

Block* first_block_in(Interval interval) {
  interval.end = std::min(interval.end, address_limit);
  if (is_empty(interval)) return nullptr;
  for (std::uint64_t cell = interval.begin / cell_size; cell * cell_size < interval.end; ++cell) {
    Leaf* leaf = leaf_of(cell);
    if (leaf == nullptr) {
      cell |= leaf_cells - 1;
      continue;
    }
    const std::uint64_t from_below =
        cell - leaf->cells_back[cell % leaf_cells].load(std::memory_order_acquire);
    for (const std::uint64_t start : {from_below, cell}) {
      Block& block = leaf_of(start)->blocks[start % leaf_cells];
      if (overlap(block.span(), interval)) return &block;
    }
  }
  return nullptr;
}

}  // namespace ferry::runtime
