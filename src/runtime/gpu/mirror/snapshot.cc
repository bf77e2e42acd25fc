#include "runtime/gpu/mirror/snapshot.hpp"

#include <algorithm>
#include <cstring>

#include "base/process/host_memory.hpp"
#include "base/threads/sharing.hpp"
#include "runtime/memory/plain_memory.hpp"

namespace ferry::runtime {
namespace {

using abi::page_size;
using abi::PageState;

/// Returns how many bytes could be read, from the start.
std::uint64_t read_in_parallel(Interval interval, std::byte* to) {
  constexpr std::uint64_t part = 4 << 20;
  const std::uint64_t size = interval.end - interval.begin;
  if (size <= part) return read_host(interval.begin, to, size);
  std::vector<std::uint64_t> read((size + part - 1) / part);
  parallel_for(read.size(), [&](std::size_t k) {
    read[k] = read_host(interval.begin + k * part, to + k * part, std::min(part, size - k * part));
  });
  const auto first_short = std::ranges::find_if(read, [](std::uint64_t bytes) { return bytes < part; });
  return first_short == read.end() ? size : (first_short - read.begin()) * part + *first_short;
}

}  // namespace

Snapshot::Snapshot(DeviceMemory& memory, LaunchBlocks& blocks, Writes writes, std::vector<Patch> patches)
    : memory_(memory), blocks_(blocks), writes_(std::move(writes)), patches_(std::move(patches)) {
  for (const Interval output : writes_.outputs) {
    const Interval pages = pages_within(output);
    if (!blocks.is_plain(pages) && !mappings_->is_plain(pages)) continue;
    memory_.mirror(pages);
    output_pages_.push_back(pages);
  }
}

void Snapshot::fetch_run(Interval interval, bool with_twin) {
  // The device's memory is asked for first: if it is too small, the host's is not filled for nothing.
  memory_.mirror(interval);
  std::unique_ptr<std::byte[]> twin;
  // The rest of a short run lies past the end of a file, or has just been unmapped.
  if (with_twin) {
    twin = std::make_unique_for_overwrite<std::byte[]>(interval.end - interval.begin);
    interval.end = interval.begin + (read_in_parallel(interval, twin.get()) & -page_size);
    for (auto patch = std::ranges::lower_bound(patches_, interval.begin, {}, &Patch::address);
         patch != patches_.end() && patch->address < interval.end; ++patch) {
      std::memcpy(&twin[patch->address - interval.begin], &patch->value, patch->size);
    }
    memory_.upload_mirrored(interval, twin.get());
  } else {
    interval.end = memory_.fetch(interval) & -page_size;
  }
  if (interval.end == interval.begin) return;
  bytes_ += interval.end - interval.begin;
  runs_[interval.begin] = {interval.end, std::move(twin)};
}

void Snapshot::fetch_absent(Interval interval, bool with_twin) {
  for (Address at = interval.begin; at < interval.end;) {
    const auto next = runs_.upper_bound(at);
    if (next != runs_.begin() && std::prev(next)->second.end > at) {
      at = std::prev(next)->second.end;
      continue;
    }
    const Address stop = next != runs_.end() ? std::min(interval.end, next->first) : interval.end;
    fetch_run({at, stop}, with_twin);
    at = stop;
  }
}

void Snapshot::fetch_pages(Interval interval, bool with_twin) {
  if (is_empty(interval)) return;
  if (blocks_.is_plain(interval)) return fetch_absent(interval, with_twin);
  if (const std::optional<Intervals> plain = known_plain_parts(interval)) {
    for (const Interval part : *plain) fetch_absent(part, with_twin);
    for (const Interval part : without({interval}, *plain)) fetch_absent(part, false);
    return;
  }
  for (const Mapping& mapping : mappings_->overlapping(interval)) {
    if (mapping.unfit == nullptr)
      fetch_absent(intersection(interval, mapping.interval), with_twin && mapping.writable);
  }
}

void Snapshot::fetch(std::vector<Interval> wanted) {
  std::ranges::transform(wanted, wanted.begin(), pages_around);
  merge(wanted);
  for (const Interval& interval : without(wanted, output_pages_)) {
    for (const Interval part : blocks_.copyable(interval)) {
      for (const Interval written : writes_.ranges) {
        const Interval pages = pages_around(written);
        fetch_pages({std::max(part.begin, pages.begin), std::min(part.end, pages.end)}, true);
      }
      fetch_pages(part, writes_.anywhere);
    }
  }
}

void Snapshot::follow_pointers(std::vector<Address> from, std::uint64_t budget, std::uint64_t longest_block) {
  const std::uint64_t limit = bytes_ + budget;
  for (std::size_t next = 0; next < from.size() && bytes_ < limit; ++next) {
    const Address page = from[next] & -page_size;
    if (!holds({page, page + 1})) continue;

    std::array<Address, page_size / sizeof(Address)> words{};
    read_host(page, words.data(), page_size);
    for (const Address word : words) {
      if (word >= address_limit || mappings_->overlapping({word, word + 1}).empty() ||
          holds({word, word + 1}) || !memory_.can_mirror(word)) {
        continue;
      }
      blocks_.borrow_idle({word, word + 1}, longest_block);
      fetch({{word, word + 1}});
      from.push_back(word);
    }
  }
}

bool Snapshot::fetch_again(Address address) {
  if (char byte = 0; read_host(address, &byte, 1) == 0) return false;
  mappings_.forget();
  note_mappings_changed();
  fetch({{address, address + 1}});
  return true;
}

bool Snapshot::could_hold(Interval interval) const {
  return blocks_.is_plain(interval) || known_plain_parts(interval) || mappings_->is_fit(interval);
}

bool Snapshot::holds_with_outputs(Interval interval) const {
  return std::ranges::all_of(without({interval}, output_pages_),
                             [&](Interval part) { return holds(part, true); });
}

bool Snapshot::is_output(Address address) const { return covers(output_pages_, {address, address + 1}); }

bool Snapshot::holds(Interval interval, bool for_writing) const {
  for (Address at = interval.begin; at < interval.end;) {
    const auto next = runs_.upper_bound(at);
    if (next == runs_.begin()) return false;
    const Run& run = std::prev(next)->second;
    if (run.end <= at || (for_writing && !run.twin)) return false;
    at = run.end;
  }
  return true;
}

const char* Snapshot::why_unfit(Address address) const {
  const std::span<const Mapping> found = mappings_->overlapping({address, address + 1});
  return found.empty() ? nullptr : found.front().unfit;
}

std::vector<Interval> Snapshot::intervals() const {
  std::vector<Interval> all;
  all.reserve(runs_.size());
  for (const auto& [begin, run] : runs_) all.push_back({begin, run.end});
  merge(all);
  return all;
}

void Snapshot::describe(PageTable& table, const std::vector<Interval>& written) const {
  for (const auto& [begin, run] : runs_)
    table.set({begin, run.end}, run.twin ? PageState::clean : PageState::read_only);
  for (const Interval interval : without(written, output_pages_)) table.set(interval, PageState::dirty);
}

void Snapshot::for_each_dirty(PageTable& table, const auto& visit) const {
  enum Kind { untouched, written, atomic };
  const auto kind_at = [&](Address address) {
    const abi::Page page = table.page(address);
    if (page.state != PageState::dirty && page.state != PageState::watched_dirty) return untouched;
    return page.atomic ? atomic : written;
  };
  for (const auto& [begin, run] : runs_) {
    for (Address at = begin; run.twin && at < run.end;) {
      const Kind kind = kind_at(at);
      Address end = at + page_size;
      while (end < run.end && kind_at(end) == kind) end += page_size;
      if (kind != untouched) visit(Interval{at, end}, &run.twin[at - begin], kind == atomic);
      at = end;
    }
  }
}

void Snapshot::restore(PageTable& table) {
  for_each_dirty(table,
                 [&](Interval dirty, const std::byte* twin, bool) { memory_.upload_mirrored(dirty, twin); });
}

Changes Snapshot::download_changes(PageTable& table) {
  Changes changes;
  for_each_dirty(table, [&](Interval dirty, const std::byte* twin, bool atomic) {
    memory_.download_mirrored(changes.add(dirty, twin, atomic), dirty);
  });
  return changes;
}

void Snapshot::download_outputs() {
  for (const Interval pages : output_pages_)
    memory_.download_mirrored(reinterpret_cast<void*>(pages.begin), pages);
}

}  // namespace ferry::runtime
