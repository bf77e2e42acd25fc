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

}  // namespace

void PageTable::clear() {
  if (by_entry_.size() > leaves_kept) {
    by_entry_.clear();
    leaves_.release();
  }
  for (auto& [entry, leaf] : by_entry_) {
    if (leaf.used.bytes() != 0)
      std::fill(&leaf.pages[leaf.used.begin], leaf.pages.data() + leaf.used.end, abi::Page{});
    leaf.used = {};
  }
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
  for (Address at = interval.begin; at < interval.end;) {
    const Address end = std::min(interval.end, ((at >> entry_shift) + 1) << entry_shift);
    Leaf& leaf = leaf_of(at);
    const Span span{index_in_leaf(at), index_in_leaf(end - 1) + 1};
    std::fill(&leaf.pages[span.begin], leaf.pages.data() + span.end, abi::Page{state, false});
    leaf.used = {std::min(leaf.used.begin, span.begin), std::max(leaf.used.end, span.end)};
    at = end;
  }
}

Address PageTable::device_address(const Leaf& leaf, std::uint64_t page) const {
  return leaves_.address() + leaf.number * leaf_bytes + page * sizeof(abi::Page);
}

void PageTable::upload(abi::LaunchBlock& block, bool will_mark) {
  if (const std::uint64_t needed = (by_entry_.size() + 1) * leaf_bytes; needed > leaves_.size()) {
    directory_.zeroed(abi::directory_size * sizeof(std::uint32_t));
    leaves_.zeroed(std::bit_ceil(needed));
    for (auto& [entry, leaf] : by_entry_) leaf.listed = false, leaf.sent.clear();
  }
  for (auto& [entry, leaf] : by_entry_) {
    if (!std::exchange(leaf.listed, true)) {
      memory_.upload(directory_.address() + entry * sizeof leaf.number, &leaf.number, sizeof leaf.number);
    }
    const std::span pages(leaf.pages.data() + leaf.used.begin, leaf.used.bytes() / sizeof(abi::Page));
    const bool is_there =
        leaf.used == leaf.on_device && pages.size() == leaf.sent.size() &&
        (pages.empty() || std::memcmp(pages.data(), leaf.sent.data(), pages.size_bytes()) == 0);
    if (will_mark) {
      leaf.sent.clear();
    } else if (!is_there) {
      leaf.sent.assign(pages.begin(), pages.end());
    }
    if (is_there) continue;
    const Span both{std::min(leaf.used.begin, leaf.on_device.begin),
                    std::max(leaf.used.end, leaf.on_device.end)};
    memory_.upload(device_address(leaf, both.begin), leaf.pages.data() + both.begin, both.bytes());
    leaf.on_device = leaf.used;
  }
  block.directory = directory_.address();
  block.leaves = leaves_.address();
}

void PageTable::download() {
  for (auto& [entry, leaf] : by_entry_) {
    memory_.download(leaf.pages.data() + leaf.used.begin, device_address(leaf, leaf.used.begin),
                     leaf.used.bytes());
  }
}

}  // namespace ferry::runtime
