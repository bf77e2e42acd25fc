// Sets of addresses. A merged set is sorted, and none of its intervals touch.
#pragma once

#include <vector>

#include "abi/device.hpp"

namespace ferry::runtime {

using abi::Interval;

inline bool overlap(Interval first, Interval second) {
  return first.begin < second.end && second.begin < first.end;
}
inline bool contains(Interval outer, Interval inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}

void merge(std::vector<Interval>& intervals);
bool covers(const std::vector<Interval>& merged, Interval inner);
std::vector<Interval> without(const std::vector<Interval>& intervals, const std::vector<Interval>& merged);

}  // namespace ferry::runtime
