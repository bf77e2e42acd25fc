#include "base/intervals.hpp"

#include <algorithm>

namespace ferry::runtime {

void merge(Intervals& intervals) {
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

std::uint64_t size_of(const Intervals& intervals) {
  std::uint64_t bytes = 0;
  for (const Interval interval : intervals) bytes += size_of(interval);
  return bytes;
}

Interval interval_at(const Intervals& merged, Address address) {
  const auto next = std::ranges::upper_bound(merged, address, {}, &Interval::end);
  return next != merged.end() && next->begin <= address ? *next : Interval{};
}

bool covers(const Intervals& merged, Interval inner) {
  const auto next = std::ranges::upper_bound(merged, inner.begin, {}, &Interval::end);
  return next != merged.end() && contains(*next, inner);
}

Intervals without(const Intervals& intervals, const Intervals& merged) {
  Intervals rest;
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

Intervals within(const Intervals& merged, Interval bounds) {
  Intervals parts;
  for (auto next = std::ranges::upper_bound(merged, bounds.begin, {}, &Interval::end);
       !is_empty(bounds) && next != merged.end() && next->begin < bounds.end; ++next) {
    parts.push_back(intersection(*next, bounds));
  }
  return parts;
}

void add_to(Intervals& merged, Interval added) {
  if (is_empty(added)) return;
  const auto first = std::ranges::lower_bound(merged, added.begin, {}, &Interval::end);
  const auto last = std::ranges::upper_bound(first, merged.end(), added.end, {}, &Interval::begin);
  if (first != last) added = {std::min(added.begin, first->begin), std::max(added.end, std::prev(last)->end)};
  merged.insert(merged.erase(first, last), added);
}

void remove_from(Intervals& merged, Interval removed) {
  const auto first = std::ranges::upper_bound(merged, removed.begin, {}, &Interval::end);
  const auto last = std::ranges::lower_bound(first, merged.end(), removed.end, {}, &Interval::begin);
  if (first == last || is_empty(removed)) return;
  const Interval below{first->begin, removed.begin};
  const Interval above{removed.end, std::prev(last)->end};
  auto place = merged.erase(first, last);
  if (!is_empty(above)) place = merged.insert(place, above);
  if (!is_empty(below)) merged.insert(place, below);
}

}  // namespace ferry::runtime
