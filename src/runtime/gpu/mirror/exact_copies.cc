#include "runtime/gpu/mirror/exact_copies.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/process/host_memory.hpp"
#include "base/process/mappings.hpp"
#include "runtime/memory/plain_memory.hpp"

namespace ferry::runtime {

std::vector<Interval> overwritten_intervals(const std::vector<Extent>& extents) {
  std::vector<Extent> certain;
  std::ranges::copy_if(extents, std::back_inserter(certain),
                       [](const Extent& extent) { return extent.range->always; });
  std::ranges::sort(certain, {},
                    [](const Extent& extent) { return std::tuple(extent.range->stride, extent.interval); });

  // The fields of a struct are separate ranges with one stride, which together may leave no gap.
  std::vector<Interval> dense;
  for (auto first = certain.begin(); first != certain.end();) {
    const std::int64_t stride = first->range->stride;
    Interval whole = first->interval;
    Address element_end = whole.begin + first->range->size;
    for (++first;
         first != certain.end() && first->range->stride == stride && first->interval.begin <= element_end;
         ++first) {
      element_end = std::max(element_end, first->interval.begin + first->range->size);
      whole.end = std::max(whole.end, first->interval.end);
    }
    if (std::cmp_greater_equal(element_end - whole.begin, std::abs(stride))) dense.push_back(whole);
  }
  merge(dense);
  return dense;
}

std::optional<ExactCopies> ExactCopies::plan(const std::vector<Extent>& extents, Interval image,
                                             const Intervals& taken) {
  ExactCopies copies{{}, without(overwritten_intervals(extents), taken)};
  add_to(copies.read, image);
  for (const Extent& extent : extents) {
    for (const Interval part : without({extent.interval}, taken)) {
      if (extent.range->use != abi::Range::written) {
        add_to(copies.read, part);
      } else if (!covers(copies.overwritten, part)) {
        return std::nullopt;
      }
    }
  }
  return copies;
}

void ExactCopies::add(const ExactCopies& others) {
  read.insert(read.end(), others.read.begin(), others.read.end());
  overwritten.insert(overwritten.end(), others.overwritten.begin(), others.overwritten.end());
  merge(read);
  merge(overwritten);
}

bool ExactCopies::upload(DeviceMemory& memory, const LaunchBlocks& blocks) const {
  // Listing the mappings takes longer than a small launch, and reading fails safely without them.
  LazyMappings mappings;
  const auto is_known = [&](Interval part) {
    char byte = 0;
    return blocks.is_plain(part) ||
           (size_of(part) <= Block::least_span && is_known_plain(part) &&
            read_host(part.begin, &byte, 1) == 1 && read_host(part.end - 1, &byte, 1) == 1);
  };
  if (!std::ranges::all_of(overwritten,
                           [&](Interval part) { return is_known(part) || mappings->is_plain(part); }) ||
      !std::ranges::all_of(read, [&](Interval part) {
        return size_of(part) <= 1 << 20 || is_known(part) || mappings->is_fit(part);
      })) {
    return false;
  }
  for (const Interval interval : overwritten) memory.mirror(interval);
  return std::ranges::all_of(read, [&](Interval interval) {
    return memory.can_mirror(interval.begin) && memory.fetch(interval) == interval.end;
  });
}

void ExactCopies::download(DeviceMemory& memory) const {
  for (const Interval interval : overwritten) {
    memory.download_mirrored(reinterpret_cast<void*>(interval.begin), interval);
  }
}

}  // namespace ferry::runtime
