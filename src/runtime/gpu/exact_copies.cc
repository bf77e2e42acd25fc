#include "runtime/gpu/exact_copies.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "runtime/arrays.hpp"
#include "runtime/gpu/mappings.hpp"
#include "runtime/intervals.hpp"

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

std::optional<ExactCopies> ExactCopies::plan(const std::vector<Extent>& extents, Interval image) {
  ExactCopies copies{{image}, overwritten_intervals(extents)};
  for (const Extent& extent : extents) {
    if (!is_ordinary(extent.interval)) return std::nullopt;
    if (extent.range->use == abi::Range::read) {
      copies.read.push_back(extent.interval);
    } else if (!covers(copies.overwritten, extent.interval)) {
      return std::nullopt;
    }
  }
  merge(copies.read);
  return copies;
}

void ExactCopies::add(const ExactCopies& others) {
  read.insert(read.end(), others.read.begin(), others.read.end());
  overwritten.insert(overwritten.end(), others.overwritten.begin(), others.overwritten.end());
  merge(read);
  merge(overwritten);
}

bool ExactCopies::upload(DeviceMemory& memory) const {
  // Listing the mappings takes longer than a small launch, and reading fails safely without them.
  const bool reads_much =
      std::ranges::any_of(read, [](Interval part) { return part.end - part.begin > 1 << 20; });
  if (!overwritten.empty() || reads_much) {
    const Mappings mappings;
    if (!std::ranges::all_of(overwritten, [&](Interval part) { return mappings.is_plain(part); }) ||
        !std::ranges::all_of(read, [&](Interval part) { return mappings.is_fit(part); })) {
      return false;
    }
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
