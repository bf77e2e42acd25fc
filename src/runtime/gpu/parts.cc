#include "runtime/gpu/parts.hpp"

#include "runtime/arrays.hpp"
#include "runtime/gpu/columns.hpp"

namespace ferry::runtime {
namespace {

constexpr std::uint64_t max_items_at_once = std::uint64_t{1} << 37;  // a grid has fewer than 2^31 blocks
constexpr std::uint64_t sure_to_fit = 16 << 20;  // asking the driver takes as long as a small launch

std::uint64_t bytes_for(const Launch& launch, const KernelChoice& choice, std::uint64_t items) {
  std::vector<Interval> extents;
  for (const abi::Range& range : choice.kernel().compiled().recipe.ranges) {
    const auto extent = choice.kernel().extent(range, choice.arguments(), launch.first, launch.first + items);
    if (extent && !is_in_array(extent->begin)) extents.push_back(*extent);
  }
  merge(extents);
  std::uint64_t bytes = items * column_bytes_per_item(launch.loop);
  for (const Interval extent : extents) bytes += extent.end - extent.begin;
  return bytes;
}

}  // namespace

std::size_t end_of_part(const Launch& launch, const KernelChoice& choice, Workspace& workspace) {
  std::uint64_t items = std::min<std::uint64_t>(launch.end - launch.first, max_items_at_once);
  std::uint64_t bytes = bytes_for(launch, choice, items);
  if (bytes <= sure_to_fit) return launch.first + items;
  const std::uint64_t room = (workspace.memory.available() + workspace.columns.size()) / 2;
  while (bytes > room && items > 1) {
    const std::uint64_t fewer = bytes_for(launch, choice, (items + 1) / 2);
    if (fewer > bytes - bytes / 64) break;  // what is left is needed by every item
    items = (items + 1) / 2;
    bytes = fewer;
  }
  return launch.first + items;
}

}  // namespace ferry::runtime
