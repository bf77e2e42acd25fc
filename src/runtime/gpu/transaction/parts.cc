#include "runtime/gpu/transaction/parts.hpp"

#include "runtime/gpu/transaction/columns.hpp"
#include "runtime/memory/block.hpp"

namespace ferry::runtime {
namespace {

constexpr std::uint64_t max_items_at_once = std::uint64_t{1} << 37;  // a grid has fewer than 2^31 blocks
constexpr std::uint64_t sure_to_fit = 16 << 20;  // asking the driver takes as long as a small launch

bool needs_room(Interval extent, const DeviceMemory& memory) {
  const Block* block = block_at(extent.begin);
  return block == nullptr || (block->kind != Block::array && !memory.keeps(block->span()));
}

std::uint64_t bytes_for(abi::Items items, const detail::Loop& loop, const KernelChoice& choice,
                        const DeviceMemory& memory) {
  Intervals extents;
  for (const abi::Range& range : choice.kernel().compiled().recipe.ranges) {
    const auto extent = choice.kernel().extent(range, choice.arguments(), items.first, items.end);
    if (extent && needs_room(*extent, memory)) add_to(extents, *extent);
  }
  return (items.end - items.first) * column_bytes_per_item(loop) + size_of(extents);
}

}  // namespace

abi::Items first_part(abi::Items items, const detail::Loop& loop, const KernelChoice& choice,
                      Workspace& workspace) {
  DeviceMemory& memory = workspace.memory;
  std::uint64_t count = std::min(items.end - items.first, max_items_at_once);
  const auto bytes_of = [&](std::uint64_t some) {
    return bytes_for({items.first, items.first + some}, loop, choice, memory);
  };
  const auto find_room = [&] { return (memory.available() + workspace.scratch().columns.size()) / 2; };
  std::uint64_t bytes = bytes_of(count);
  std::uint64_t room = bytes <= std::min(sure_to_fit, memory.capacity() / 16) ? bytes : find_room();
  while (bytes > room && memory.evict_idle_block()) room = find_room();
  while (bytes > room && count > 1) {
    const std::uint64_t fewer = bytes_of((count + 1) / 2);
    if (fewer > bytes - bytes / 64) break;  // what is left is needed by every item
    count = (count + 1) / 2;
    bytes = fewer;
  }
  return {items.first, items.first + count};
}

}  // namespace ferry::runtime
