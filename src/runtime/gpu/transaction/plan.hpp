// What a kernel needed last time, so that its next launch takes one round. It holds ranges and sizes, never
// contents.
#pragma once

#include <set>
#include <vector>

#include "runtime/gpu/mirror/launch_blocks.hpp"
#include "runtime/gpu/transaction/pools.hpp"
#include "runtime/gpu/transaction/slices.hpp"

namespace ferry::runtime {

struct Plan {
  std::vector<Interval> pages;    // those that no range of the recipe accounts for
  std::uint64_t first_bytes = 0;  // of `pages`, after the launch that began them
  unsigned items_width = 0;       // the bits in the count of items that they were learned for

  std::uint64_t heap_bytes = 16 << 20;
  std::uint64_t log_bytes = 256 << 10;
  std::uint64_t stack_bytes = 2 << 10;
  std::uint64_t max_threads = ~std::uint64_t{0};  // for a kernel with a heap
  PoolSizes pool_sizes{};
  std::vector<FoundBlock> found_blocks;
  std::set<std::size_t>
      stored_likely_ranges;  // by their numbers: checked stores go to the blocks that these point at
  Slices slices;
  unsigned long_waits = 0;  // in this launch
  bool takes_locks = false;
  bool reads_outputs = false;  // a checked access goes where the ranges show only writes

  /// As in abi::Waits. The first tries are short, since a host thread soon lets go of most things.
  std::uint64_t patience() const { return long_waits - std::min(long_waits, 4U); }

  /// Pages are forgotten when the loop's size changes much, or when they pile up because its data keeps
  /// moving.
  const std::vector<Interval>& pages_for(std::size_t items);
  void remember(const std::vector<Interval>& fetched);

  /// Each returns false if there is no more to be had.
  bool grow_heap(std::uint64_t attempted, std::uint64_t available, std::uint64_t threads);
  bool grow_log(std::uint64_t attempted);
  /// Returns whether any blocks of the device heap outlived the round. If so, the next has pools for their
  /// classes.
  bool add_pools(const abi::Outcome& outcome, std::uint64_t threads);
};

}  // namespace ferry::runtime
