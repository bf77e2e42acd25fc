#include "runtime/gpu/transaction/plan.hpp"

#include <algorithm>
#include <bit>

#include "base/intervals.hpp"
#include "runtime/gpu/mirror/workspace.hpp"

namespace ferry::runtime {

const std::vector<Interval>& Plan::pages_for(std::size_t items) {
  constexpr std::uint64_t negligible = 1 << 20;
  const unsigned width = std::bit_width(items);
  if (width + 2 < items_width || size_of(pages) > 4 * first_bytes + negligible) pages.clear();
  if (pages.empty() || width > items_width) items_width = width;
  return pages;
}

void Plan::remember(const std::vector<Interval>& fetched) {
  const bool first = pages.empty();
  pages.insert(pages.end(), fetched.begin(), fetched.end());
  merge(pages);
  if (first) first_bytes = size_of(pages);
}

bool Plan::grow_heap(std::uint64_t attempted, std::uint64_t available, std::uint64_t threads) {
  const std::uint64_t limit =
      std::min(Workspace::largest_heap, (heap_bytes + available) / 4 * 3) & -abi::page_size;
  if (heap_bytes + heap_bytes / 8 < limit) {
    heap_bytes = std::min(limit, std::bit_ceil(std::min(limit, std::max(4 * heap_bytes, attempted))));
    return true;
  }
  max_threads = std::max<std::uint64_t>(1, threads / 4);
  return threads > 1;
}

bool Plan::grow_log(std::uint64_t attempted) {
  if (log_bytes == Workspace::largest_log) return false;
  log_bytes = std::min(Workspace::largest_log, std::bit_ceil(std::max(4 * log_bytes, attempted)));
  return true;
}

bool Plan::add_pools(const abi::Outcome& outcome, std::uint64_t threads) {
  // Each thread's scratch blocks of those classes will come from the pools too. Fewer threads need fewer.
  constexpr std::uint64_t most_scratch = 256 << 20;
  std::uint64_t scratch = 0;
  for (unsigned k = 0; k < abi::block_classes; ++k) {
    if (outcome.live_blocks[k] > 0)
      scratch += (outcome.new_blocks[k] - outcome.live_blocks[k]) * abi::block_size(k);
  }
  const std::uint64_t divisor = std::min(threads, scratch / most_scratch + 1);
  if (divisor > 1) max_threads = threads / divisor;

  bool added = false;
  for (unsigned k = 0; k < abi::block_classes; ++k) {
    if (outcome.live_blocks[k] <= 0) continue;
    const std::uint64_t count =
        outcome.live_blocks[k] + (outcome.new_blocks[k] - outcome.live_blocks[k]) / divisor;
    pool_sizes[k] = count + count / 8;
    added = true;
  }
  return added;
}

}  // namespace ferry::runtime
