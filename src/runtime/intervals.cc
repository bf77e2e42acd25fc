#include "runtime/intervals.hpp"

#include <algorithm>

namespace ferry::runtime {

void merge(std::vector<Interval>& intervals) {
  std::ranges::sort(intervals);
  std::size_t kept = 0;
  for (const Interval next : intervals) {
    if (kept != 0 && next.begin <= intervals[kept - 1].end) {
      intervals[kept - 1].end = std::max(intervals[kept - 1].end, next.end);
    } else if (next.begin < next.end) {
      intervals[kept++] = next;
    }
  }
  intervals.resize(kept);
}

bool covers(const std::vector<Interval>& merged, Interval inner) {
  const auto next = std::ranges::upper_bound(merged, inner.begin, {}, &Interval::end);
  return next != merged.end() && contains(*next, inner);
}

std::vector<Interval> without(const std::vector<Interval>& intervals, const std::vector<Interval>& merged) {
  std::vector<Interval> rest;
  for (Interval interval : intervals) {
    for (auto gap = std::ranges::upper_bound(merged, interval.begin, {}, &Interval::end);
         gap != merged.end() && gap->begin < interval.end; ++gap) {
      if (interval.begin < gap->begin) rest.push_back({interval.begin, gap->begin});
      interval.begin = gap->end;
    }
    if (interval.begin < interval.end) rest.push_back(interval);
  }
  return rest;
}

}  // namespace ferry::runtime
