// A kernel with no checks touches its ranges and nothing else. If it also overwrites every byte of those that
// it writes, the launch needs no pages and no twins: just those bytes go up, and those come down.
#pragma once

#include <optional>
#include <vector>

#include "runtime/gpu/mirror/launch_blocks.hpp"

namespace ferry::runtime {

/// A range of the recipe, as it lies in one launch.
struct Extent {
  const abi::Range* range;
  Interval interval;
};

/// The stretches of which the items write every byte, sorted.
std::vector<Interval> overwritten_intervals(const std::vector<Extent>& extents);

struct ExactCopies {
  /// Nothing if the ranges do not allow this way. It leaves out the spans that are `taken`.
  static std::optional<ExactCopies> plan(const std::vector<Extent>& extents, Interval image,
                                         const Intervals& taken);
  void add(const ExactCopies& others);

  /// False if the host's memory does not allow it.
  bool upload(DeviceMemory& memory, const LaunchBlocks& blocks) const;
  void download(DeviceMemory& memory) const;

  // Both are merged.
  std::vector<Interval> read;
  std::vector<Interval> overwritten;
};

}  // namespace ferry::runtime
