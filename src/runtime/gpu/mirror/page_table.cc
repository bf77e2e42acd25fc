#include "runtime/gpu/mirror/page_table.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace ferry::runtime {
namespace {

constexpr unsigned entry_shift = abi::page_bits + abi::leaf_bits;
constexpr std::uint64_t leaf_bytes = abi::leaf_pages * sizeof(abi::Page);
constexpr std::size_t leaves_kept = 64;

std::uint64_t index_in_leaf(Address address) { return (address >> abi::page_bits) % abi::leaf_pages; }

/// Two copies take longer than one that also has so many entries between them.
Intervals bridged(const Intervals& merged) {
  constexpr std::uint64_t widest_gap = (16 << 10) * abi::page_size;
  Intervals joined;
  for (const Interval interval : merged) {
    if (joined.empty() || interval.begin - joined.back().end > widest_gap) joined.push_back(interval);
    joined.back().end = interval.end;
  }
  return joined;
}

}  // namespace

void PageTable::for_each_run(const Intervals& intervals, const auto& visit) {
  for (const Interval interval : intervals) {
    for (Address at = interval.begin; at < interval.end;) {
      const Address end = std::min(interval.end, ((at >> entry_shift) + 1) << entry_shift);
      visit(leaf_of(at), index_in_leaf(at), (end - at) / abi::page_size);
      at = end;
    }
  }
}

void PageTable::clear() {
  if (by_entry_.size() > leaves_kept) {
    by_entry_.clear();
    leaves_.release();
    used_.clear();
    on_device_.clear();
  }
  for_each_run(used_, [](Leaf& leaf, std::uint64_t first, std::uint64_t count) {
    std::fill_n(&leaf.pages[first], count, abi::Page{});
  });
  used_.clear();
}

PageTable::Leaf& PageTable::leaf_of(Address address) {
  if (const auto found = by_entry_.find(address >> entry_shift); found != by_entry_.end())
    return found->second;
  return by_entry_.emplace(address >> entry_shift, Leaf{static_cast<std::uint32_t>(by_entry_.size() + 1)})
      .first->second;
}

abi::Page& PageTable::page(Address address) { return leaf_of(address).pages[index_in_leaf(address)]; }

bool PageTable::has_dirty(Interval pages) {
  for (Address at = pages.begin; at < pages.end; at += abi::page_size) {
    const abi::PageState state = page(at).state;
    if (state == abi::PageState::dirty || state == abi::PageState::watched_dirty) return true;
  }
  return false;
}

void PageTable::set(Interval interval, abi::PageState state) {
  if (is_empty(interval)) return;
  add_to(used_, pages_around(interval));
  for_each_run({pages_around(interval)}, [&](Leaf& leaf, std::uint64_t first, std::uint64_t count) {
    std::fill_n(&leaf.pages[first], count, abi::Page{state, false});
  });
}

Address PageTable::device_address(const Leaf& leaf, std::uint64_t page) const {
  return leaves_.address() + leaf.number * leaf_bytes + page * sizeof(abi::Page);
}

void PageTable::grow_if_needed() {
  if (const std::uint64_t needed = (by_entry_.size() + 1) * leaf_bytes; needed > leaves_.size()) {
    directory_.zeroed(abi::directory_size * sizeof(std::uint32_t));
    leaves_.zeroed(std::bit_ceil(needed));
    for (auto& [entry, leaf] : by_entry_) leaf.listed = false, std::ranges::fill(leaf.sent, abi::Page{});
  }
  for (auto& [entry, leaf] : by_entry_) {
    if (!std::exchange(leaf.listed, true))
      memory_.upload(directory_.address() + entry * sizeof leaf.number, &leaf.number, sizeof leaf.number);
  }
}

void PageTable::upload(abi::LaunchBlock& block, const Intervals& markable) {
  grow_if_needed();
  for (const Interval pages : used_) add_to(on_device_, pages);
  for_each_run(bridged(on_device_), [&](Leaf& leaf, std::uint64_t first, std::uint64_t count) {
    constexpr std::uint64_t step = 256;
    std::uint64_t end = first + count;
    const auto is_there = [&](std::uint64_t from) {
      return std::memcmp(&leaf.pages[from], &leaf.sent[from], step * sizeof(abi::Page)) == 0;
    };
    while (end - first >= step && is_there(first)) first += step;
    while (end - first >= step && is_there(end - step)) end -= step;
    const std::uint64_t bytes = (end - first) * sizeof(abi::Page);
    if (std::memcmp(leaf.pages.data() + first, leaf.sent.data() + first, bytes) == 0) return;
    memory_.upload(device_address(leaf, first), &leaf.pages[first], bytes);
    std::memcpy(&leaf.sent[first], &leaf.pages[first], bytes);
  });
  on_device_ = used_;
  markable_ = markable;
  // Until they are read back, these entries are not known.
  for_each_run(markable_, [](Leaf& leaf, std::uint64_t first, std::uint64_t count) {
    std::memset(static_cast<void*>(&leaf.sent[first]), 0xff, count * sizeof(abi::Page));
  });
  block.directory = directory_.address();
  block.leaves = leaves_.address();
}

void PageTable::download() {
  for_each_run(bridged(std::exchange(markable_, {})),
               [&](Leaf& leaf, std::uint64_t first, std::uint64_t count) {
                 memory_.download(&leaf.pages[first], device_address(leaf, first), count * sizeof(abi::Page));
                 std::copy_n(&leaf.pages[first], count, &leaf.sent[first]);
               });
}

}  // namespace ferry::runtime
