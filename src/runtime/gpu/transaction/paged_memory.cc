#include "runtime/gpu/transaction/paged_memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/needs_cpu.hpp"
#include "format/probe.hpp"
#include "runtime/code/registry.hpp"
#include "runtime/gpu/transaction/windows.hpp"
#include "runtime/memory/plain_memory.hpp"

namespace ferry::runtime {
namespace {

using abi::PageState;
using abi::Range;

constexpr unsigned max_conflicts = 3;
constexpr std::uint64_t least_budget = 64 << 20;

/// Those that are long, and that no unchecked load reads.
Intervals pure_outputs(const std::vector<Extent>& extents) {
  Intervals outputs = overwritten_intervals(extents);
  std::erase_if(outputs, [&](Interval output) {
    return size_of(output) < 16 * abi::page_size ||
           std::ranges::any_of(
               extents,
               [&](const Extent& other) {
                 return (other.range->use == Range::read || other.range->use == Range::atomic) &&
                        overlap(other.interval, output);
               });
  });
  return outputs;
}

}  // namespace

void PagedMemory::start_afresh() {
  snapshot_.reset();
  pools_.reset();
}

Snapshot::Writes PagedMemory::find_writes(const std::vector<Extent>& extents) {
  written_.clear();
  atomic_.clear();
  for (const Extent& extent : extents) {
    if (extent.range->use == Range::written) written_.push_back(extent.interval);
    if (extent.range->use == Range::atomic) add_to(atomic_, extent.interval);
  }
  merge(written_);
  written_ = without(written_, blocks_.taken_spans());
  const bool anywhere = compiled().needs.checked_stores;
  return {anywhere, anywhere ? Intervals() : written_,
          plan_.reads_outputs ? Intervals() : without(pure_outputs(extents), blocks_.taken_spans())};
}

std::vector<Range> PagedMemory::fetch(const std::vector<Extent>& extents) {
  Snapshot::Writes writes = find_writes(extents);
  if (snapshot_ && (snapshot_->writes() != writes || std::exchange(is_outdated_, false))) start_afresh();
  Intervals wanted{choice_.kernel().image()};
  if (!snapshot_) {
    // Allocating changes the host's heap, so it comes before the copy.
    pools_.emplace(plan_.pool_sizes);
    snapshot_.emplace(workspace_.memory, blocks_, std::move(writes), host_locks_.as_if_free());
    for (const Intervals& part : {pools_->intervals(), plan_.pages_for(items_.end - items_.first), missed_}) {
      wanted.insert(wanted.end(), part.begin(), part.end());
    }
    for (const Interval interval : wanted) blocks_.borrow_idle(interval, address_limit);
  }

  std::vector<Range> unfit;
  const auto keep_fit = [&](const auto& is_fit) {
    for (const Extent& extent : extents) {
      const auto is_part_fit = [&](Interval part) {
        return is_fit(part, extent.range->use == Range::written);
      };
      if (extent.range->use != Range::likely &&
          !std::ranges::all_of(without({extent.interval}, blocks_.taken_spans()), is_part_fit)) {
        unfit.push_back(*extent.range);
      }
    }
    return unfit.empty();
  };
  if (keep_fit([&](Interval part, bool) { return snapshot_->could_hold(part); })) {
    Intervals ranges = compiled().needs.page_table ? blocks_.dense_borrowed() : Intervals();
    for (const Extent& extent : extents) ranges.push_back(extent.interval);
    for (const Interval part : without(ranges, blocks_.taken_spans())) wanted.push_back(part);
    snapshot_->fetch(std::move(wanted));
    keep_fit([&](Interval part, bool is_written) {
      return snapshot_->holds(part, is_written) || (is_written && snapshot_->holds_with_outputs(part));
    });
  }
  return unfit;
}

Interval PagedMemory::device_only(Address begin, std::uint64_t size) {
  workspace_.memory.mirror({begin, begin + size});
  workspace_.scratch().pages.set({begin, begin + size}, PageState::dirty);
  return {begin, begin + size};
}

void PagedMemory::place_windows(Interval heap) {
  std::vector<abi::Window> present = blocks_.windows(choice_.arguments().frozen);
  for (const auto [begin, end] : snapshot_->intervals()) present.push_back({begin, end - begin, 0});
  Intervals missed = plan_.pages;
  missed.insert(missed.end(), missed_.begin(), missed_.end());
  for (const FoundBlock& found : blocks_.found()) missed.push_back(found.block->pages);
  merge(missed);
  const std::vector<abi::SymbolId>& callees = compiled().hints.targets;
  const Address code = callees.empty() ? 0 : Registry::instance().address_of(callees.front());
  windows_ = choose_windows(likely_targets(choice_, items_), present, missed, code);
  if (compiled().needs.heap) windows_[0] = {heap.begin, size_of(heap), size_of(heap)};
}

void PagedMemory::watch_frozen_pages() {
  for (const Interval& frozen : choice_.arguments().frozen) {
    for (Address at = frozen.begin & -abi::page_size; at < frozen.end; at += abi::page_size) {
      if (!snapshot_->holds({at, at + 1}, true) && !blocks_.takes_stores(at)) continue;
      PageState& state = workspace_.scratch().pages.page(at).state;
      if (state == PageState::clean) state = PageState::watched;
      if (state == PageState::dirty) state = PageState::watched_dirty;
    }
  }
}

Intervals PagedMemory::markable_pages() const {
  if (!compiled().needs.checked_stores) return {};
  Intervals pages = snapshot_->intervals();
  for (const Interval guessed : blocks_.needing_marks()) add_to(pages, guessed);
  return pages;
}

void PagedMemory::begin_round(abi::LaunchBlock& block, std::uint64_t threads) {
  const abi::Needs& needs = compiled().needs;
  Scratch& scratch = workspace_.scratch();
  PageTable& pages = scratch.pages;
  pages.clear();
  snapshot_->describe(pages, written_);
  for (const Interval bytes : without(atomic_, blocks_.taken_spans())) {
    for (Address at = bytes.begin & -abi::page_size; at < bytes.end; at += abi::page_size)
      pages.page(at).atomic = true;
  }
  if (!needs.page_table) return;
  blocks_.describe(pages);
  watch_frozen_pages();
  if (needs.heap) {
    block.heap = device_only(workspace_.reserved(), plan_.heap_bytes);
    block.free_lists = scratch.free_lists.zeroed(abi::block_classes * threads * sizeof(abi::FreeList));
    pools_->upload(scratch.pools, scratch.pool_blocks, block);
  }
  if (needs.log) block.log = device_only(workspace_.reserved() + Workspace::largest_heap, plan_.log_bytes);
  for (const Address at : unreadable_) {
    if (pages.page(at).state != PageState::absent) continue;
    pages.set({at, at + 1}, PageState::absent);  // so that it is uploaded
    pages.page(at) = abi::unreadable_page;
  }
  pages.upload(block, markable_pages());
  place_windows(block.heap);
  if (needs.checked_stores) {
    block.frozen = scratch.frozen.holding(choice_.arguments().frozen);
    block.frozen_count = choice_.arguments().frozen.size();
  }
}

void PagedMemory::end_round() {
  if (compiled().needs.page_table) workspace_.scratch().pages.download();
}

void PagedMemory::undo_round() { snapshot_->restore(workspace_.scratch().pages); }

bool PagedMemory::has_become_writable(Address address) {
  constexpr unsigned most_doubts = 3;
  if (is_outdated_) return true;
  const Mappings mappings;
  if (doubts_++ >= most_doubts ||
      std::ranges::none_of(mappings.overlapping({address, address + 1}), &Mapping::writable))
    return false;
  note_mappings_changed();
  return is_outdated_ = true;
}

/// A block is one object, so all of it is likely to be used, and what lies beside it is not.
Interval PagedMemory::wanted_for(const abi::Stop& miss, std::uint64_t window) {
  if (snapshot_->is_output(miss.address)) plan_.reads_outputs = true;
  // A wrong length must not fetch all that lies beyond the first gap.
  const Address end = snapshot_->end_of_mapped(bytes_at(miss.address, miss.size));
  const Interval around{miss.address & -window, std::max(end, (miss.address & -window) + window)};
  const Interval block = blocks_.borrowed_at(miss.address);
  if (!contains(block, miss.address)) return around;
  return size_of(block) <= least_budget ? block : intersection(around, block);
}

/// Another thread's mapping and unmapping can cut a fetch short, or make the list of mappings skip some.
bool PagedMemory::is_satisfied(Address address) {
  if (address >= address_limit) return false;
  const auto is_there = [&] {
    return snapshot_->holds({address, address + 1}) || snapshot_->is_output(address);
  };
  for (int tries = 0; tries < 16 && !is_there() && snapshot_->fetch_again(address); ++tries) {
  }
  return is_there();
}

/// Reads further ahead with each round, but never much more than has been needed so far.
const abi::Stop* PagedMemory::fetch_missed(const std::vector<abi::Stop>& misses) {
  const std::uint64_t budget = std::max(least_budget, 4 * snapshot_->bytes());
  const std::uint64_t window =
      std::max(abi::page_size, std::min(read_ahead_, std::bit_floor(budget / misses.size())));
  read_ahead_ = std::min<std::uint64_t>(4 * read_ahead_, 1 << 30);

  std::vector<const abi::Stop*> copied;
  for (const abi::Stop& miss : misses) {
    if (!blocks_.add_checked(miss.address, true)) copied.push_back(&miss);
  }
  Intervals wanted;
  std::vector<Address> addresses;
  for (const abi::Stop* miss : copied) {
    const Interval around = wanted_for(*miss, window);
    blocks_.borrow_idle(around, Block::least_span - abi::page_size);
    for (const Interval part : blocks_.copyable(around)) wanted.push_back(part);
    addresses.push_back(miss->address);
  }
  snapshot_->fetch(wanted);
  for (const abi::Stop* miss : copied) {
    if (is_satisfied(miss->address)) continue;
    if (miss->site != abi::probing_site || miss->address >= address_limit) return miss;
    unreadable_.push_back(miss->address);
  }
  // Misses that keep coming depend on each other, as in a list. One scan replaces a round for each link. It
  // leaves a long block to be missed, since only then is the loop known to use it.
  if (++rounds_with_misses_ > 2) {
    snapshot_->follow_pointers(std::move(addresses), budget / 4,
                               rounds_with_misses_ > 8 ? address_limit : 1 << 20);
    wanted = snapshot_->intervals();
  }
  missed_.insert(missed_.end(), wanted.begin(), wanted.end());
  merge(missed_);
  return nullptr;
}

DeferredLog PagedMemory::download_log(std::uint64_t bytes) {
  std::vector<std::byte> records(bytes);
  if (bytes != 0)
    workspace_.memory.download_mirrored(records.data(),
                                        bytes_at(workspace_.reserved() + Workspace::largest_heap, bytes));
  return DeferredLog(std::move(records));
}

bool PagedMemory::is_the_hosts(Address address) const {
  return has_begun() && !pools_->has(address) &&
         (snapshot_->holds({address, address + 1}) || covers(blocks_.taken_spans(), {address, address + 1}));
}

bool PagedMemory::commit(DeferredLog& log) {
  Scratch& scratch = workspace_.scratch();
  Changes changes = snapshot_->download_changes(scratch.pages);
  if (!log.acquire_statics(changes)) return false;
  if (compiled().needs.heap) pools_->download(workspace_.memory, scratch.pool_blocks);
  if (const Address conflict = changes.commit(host_locks_.spin_locks())) {
    if (++conflicts_ < max_conflicts) return false;
    throw NeedsCpu(
        Cause::code,
        fmt::format("the loop and a host thread both change the atomic at {:#x}, or what it guards, "
                    "which a GPU cannot share; give the loop its own, or run on the cpu device",
                    conflict));
  }
  snapshot_->download_outputs();
  host_locks_.release();
  if (!pools_->keep_live()) plan_.pool_sizes = {};
  const Intervals copied = snapshot_->intervals();
  plan_.remember(without(missed_, without(missed_, copied)));
  blocks_.note_copied(copied);
  return true;
}

}  // namespace ferry::runtime
