// Sets of addresses.
#pragma once

#include <algorithm>
#include <vector>

#include "format/device.hpp"

namespace ferry::runtime {

using abi::Address;
using abi::Interval;

/// Such a set is "merged" if it is sorted and none of its intervals touch.
using Intervals = std::vector<Interval>;

/// A process has no memory from here up.
using abi::address_limit;

inline Address address_of(const volatile void* pointer) { return reinterpret_cast<Address>(pointer); }
inline void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

inline bool is_empty(Interval interval) { return interval.begin >= interval.end; }
inline std::uint64_t size_of(Interval interval) {
  return is_empty(interval) ? 0 : interval.end - interval.begin;
}
inline Interval intersection(Interval first, Interval second) {
  return {std::max(first.begin, second.begin), std::min(first.end, second.end)};
}
inline bool overlap(Interval first, Interval second) {
  return first.begin < second.end && second.begin < first.end;
}
inline bool contains(Interval outer, Interval inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}
inline bool contains(Interval outer, Address address) {
  return outer.begin <= address && address < outer.end;
}

/// So many bytes, or as many as there can be.
inline Interval bytes_at(Address address, std::uint64_t size) {
  address = std::min(address, address_limit);
  return {address, address + std::min(size, address_limit - address)};
}
inline Address round_up_to_page(Address address) { return (address + abi::page_size - 1) & -abi::page_size; }
inline Interval pages_around(Interval bytes) {
  return {std::min(bytes.begin, address_limit) & -abi::page_size,
          round_up_to_page(std::min(bytes.end, address_limit))};
}
inline Interval pages_within(Interval bytes) {
  return {round_up_to_page(bytes.begin), bytes.end & -abi::page_size};
}

void merge(Intervals& intervals);
std::uint64_t size_of(const Intervals& intervals);
bool covers(const Intervals& merged, Interval inner);
/// The interval that holds the address, or an empty one.
Interval interval_at(const Intervals& merged, Address address);
Intervals without(const Intervals& intervals, const Intervals& merged);
Intervals within(const Intervals& merged, Interval bounds);
void add_to(Intervals& merged, Interval added);
void remove_from(Intervals& merged, Interval removed);

}  // namespace ferry::runtime
