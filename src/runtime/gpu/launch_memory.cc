#include "runtime/gpu/launch_memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "abi/probe.hpp"
#include "runtime/gpu/deferred_log.hpp"
#include "runtime/gpu/windows.hpp"

namespace ferry::runtime {
namespace {

using abi::PageState;
using abi::Range;

constexpr unsigned max_conflicts = 3;

bool can_go_unchecked(const Range& range, Interval extent, Address anchor) {
  const Address differences =
      ((extent.begin - abi::page_size) ^ (extent.end + abi::page_size)) | (anchor ^ extent.begin);
  return (extent.begin | range.stride) % range.alignment == 0 && differences >> abi::lowest_mask_bit == 0;
}

/// Those that are long, and that no unchecked load reads.
std::vector<Interval> pure_outputs(const std::vector<Extent>& extents) {
  std::vector<Interval> outputs = overwritten_intervals(extents);
  std::erase_if(outputs, [&](Interval output) {
    return output.end - output.begin < 16 * abi::page_size ||
           std::ranges::any_of(
               extents,
               [&](const Extent& other) {
                 return other.range->use == Range::read && overlap(other.interval, output);
               });
  });
  return outputs;
}

}  // namespace

void LaunchMemory::start_afresh() {
  snapshot_.reset();
  pools_.reset();
}

void LaunchMemory::check_instead(std::vector<Range> ranges) {
  abi::Hints hints = compiled().hints;
  // A range that comes back under another name would otherwise do so for ever.
  hints.check_everything = hints.unfetchable.size() > 64;
  for (Range& range : ranges) {
    range.always = false;
    hints.unfetchable.push_back(std::move(range));
  }
  choice_.recompile(std::move(hints));
}

std::optional<std::vector<Extent>> LaunchMemory::find_extents() {
  std::vector<Extent> ordinary;
  std::vector<Range> unfit;
  std::vector<Interval> overwritten;
  for (const Range& range : compiled().recipe.ranges) {
    const auto extent = choice_.kernel().extent(range, choice_.arguments(), items_.first, items_.end);
    const bool writes = range.use == Range::written;
    if (range.use == Range::likely) {
      if (extent) arrays_.take_at(extent->begin + (extent->end - extent->begin) / 2);
      if (extent) ordinary.push_back({&range, *extent});
    } else if (!extent ||
               !can_go_unchecked(range, *extent, choice_.kernel().anchor(range, choice_.arguments()))) {
      unfit.push_back(range);
    } else if (writes && first_frozen_in(choice_.arguments(), *extent)) {
      overwritten.push_back(*extent);
    } else if (!arrays_.take(*extent, writes)) {
      ordinary.push_back({&range, *extent});
    }
  }
  if (!overwritten.empty()) {
    choice_.thaw(overwritten);
    return std::nullopt;
  }
  if (unfit.empty()) return ordinary;
  check_instead(std::move(unfit));
  return std::nullopt;
}

bool LaunchMemory::prepare(const DeviceColumns& columns) {
  exact_.reset();
  const std::optional<std::vector<Extent>> extents = find_extents();
  if (!extents) return false;
  if (!compiled().needs.stops && !snapshot_) {
    batches_ = plan_batches(items_, *extents, choice_, columns, workspace_.memory);
    if (!batches_.empty()) return true;
  }
  if (!compiled().needs.mirror) return true;
  if (!compiled().needs.page_table && !snapshot_) {
    exact_ = ExactCopies::plan(*extents, choice_.kernel().image());
    if (exact_ && exact_->upload(workspace_.memory)) return true;
    exact_.reset();
  }
  return fetch_pages(*extents);
}

bool LaunchMemory::fetch_pages(const std::vector<Extent>& extents) {
  Snapshot::Writes writes{.anywhere = compiled().needs.checked_stores};
  for (const Extent& extent : extents) {
    if (extent.range->use == Range::written) writes.ranges.push_back(extent.interval);
  }
  merge(writes.ranges);
  written_ = writes.ranges;
  if (writes.anywhere) writes.ranges.clear();
  if (!plan_.reads_outputs) writes.outputs = pure_outputs(extents);

  if (snapshot_ && snapshot_->writes() != writes) start_afresh();
  std::vector<Interval> wanted{choice_.kernel().image()};
  if (!snapshot_) {
    // Allocating changes the host's heap, so it comes before the copy.
    pools_.emplace(plan_.pool_sizes);
    snapshot_.emplace(workspace_.memory, std::move(writes));
    for (const auto& part : {pools_->intervals(), plan_.pages_for(items_.end - items_.first), missed_}) {
      wanted.insert(wanted.end(), part.begin(), part.end());
    }
    arrays_.retake(plan_.arrays);
  }

  std::vector<Range> unfit;
  const auto keep_fit = [&](const auto& is_fit) {
    for (const Extent& extent : extents) {
      if (extent.range->use != Range::likely && !is_fit(extent)) unfit.push_back(*extent.range);
    }
    return unfit.empty();
  };
  if (keep_fit([&](const Extent& extent) { return snapshot_->could_hold(extent.interval); })) {
    for (const Extent& extent : extents) wanted.push_back(extent.interval);
    snapshot_->fetch(std::move(wanted));
    if (keep_fit([&](const Extent& extent) {
          return snapshot_->holds(extent.interval, extent.range->use == Range::written) ||
                 (extent.range->use == Range::written && snapshot_->holds_with_outputs(extent.interval));
        })) {
      return true;
    }
  }
  start_afresh();
  check_instead(std::move(unfit));
  return false;
}

Interval LaunchMemory::device_only(Address begin, std::uint64_t size) {
  workspace_.memory.mirror({begin, begin + size});
  workspace_.pages.set({begin, begin + size}, PageState::dirty);
  return {begin, begin + size};
}

void LaunchMemory::place_windows(Interval heap) {
  std::vector<abi::Window> present = arrays_.windows();
  for (const auto [begin, end] : snapshot_->intervals()) present.push_back({begin, end - begin, 0});
  std::vector<Interval> missed = plan_.pages;
  missed.insert(missed.end(), missed_.begin(), missed_.end());
  merge(missed);
  windows_ = choose_windows(choice_, items_, present, missed);
  if (compiled().needs.heap) windows_[0] = {heap.begin, heap.end - heap.begin, heap.end - heap.begin};
}

void LaunchMemory::describe_pages(abi::LaunchBlock& block, std::uint64_t threads) {
  const abi::Needs& needs = compiled().needs;
  PageTable& pages = workspace_.pages;
  pages.clear();
  snapshot_->describe(pages, written_);
  if (!needs.page_table) return;
  arrays_.describe(pages);
  for (const Interval& frozen : choice_.arguments().frozen) {
    for (Address at = frozen.begin & -abi::page_size; at < frozen.end; at += abi::page_size) {
      if (!snapshot_->holds({at, at + 1}, true)) continue;
      PageState& state = pages.page(at).state;
      if (state == PageState::clean) state = PageState::watched;
      if (state == PageState::dirty) state = PageState::watched_dirty;
    }
  }
  if (needs.heap) {
    block.heap = device_only(workspace_.reserved(), plan_.heap_bytes);
    block.free_lists = workspace_.free_lists.zeroed(abi::block_classes * threads * sizeof(abi::FreeList));
    pools_->upload(workspace_.pools, workspace_.pool_blocks, block);
  }
  if (needs.log) block.log = device_only(workspace_.reserved() + Workspace::largest_heap, plan_.log_bytes);
  for (const Address at : unreadable_) {
    if (pages.page(at).state != PageState::absent) continue;
    pages.set({at, at + 1}, PageState::absent);  // so that it is uploaded
    pages.page(at) = abi::unreadable_page;
  }
  pages.upload(block, may_mark_pages());
  place_windows(block.heap);
  if (needs.checked_stores) {
    block.frozen = workspace_.frozen.holding(choice_.arguments().frozen);
    block.frozen_count = choice_.arguments().frozen.size();
  }
}

void LaunchMemory::begin_round(abi::LaunchBlock& block, std::uint64_t threads) {
  if (!compiled().needs.mirror) start_afresh();
  if (snapshot_) describe_pages(block, threads);
  if (compiled().needs.stops) arrays_.save();
}

void LaunchMemory::end_round() {
  if (may_mark_pages()) workspace_.pages.download();
}

void LaunchMemory::undo_round() {
  arrays_.restore();
  if (snapshot_) snapshot_->restore(workspace_.pages);
}

/// Reads further ahead with each round, but never much more than has been needed so far.
const abi::Stop* LaunchMemory::fetch_missed(const std::vector<abi::Stop>& misses) {
  const std::uint64_t budget = std::max<std::uint64_t>(64 << 20, 4 * snapshot_->bytes());
  const std::uint64_t window =
      std::max(abi::page_size, std::min(read_ahead_, std::bit_floor(budget / misses.size())));
  read_ahead_ = std::min<std::uint64_t>(4 * read_ahead_, 1 << 30);

  std::vector<Interval> wanted;
  std::vector<Address> addresses;
  for (const abi::Stop& miss : misses) {
    if (arrays_.take_at(miss.address)) continue;
    if (snapshot_->is_output(miss.address)) plan_.reads_outputs = true;
    // A wrong length must not fetch all that lies beyond the first gap.
    const Address end =
        snapshot_->end_of_mapped({miss.address, miss.address + std::min(miss.size, ~miss.address)});
    wanted.push_back({miss.address & -window, std::max(end, (miss.address & -window) + window)});
    addresses.push_back(miss.address);
  }
  snapshot_->fetch(wanted);
  for (const abi::Stop& miss : misses) {
    const Address at = miss.address;
    if (at >= Address{1} << 47 ||
        !(snapshot_->holds({at, at + 1}) || snapshot_->is_output(at) || arrays_.holds(at))) {
      if (miss.site != abi::probing_site || at >= Address{1} << 47) return &miss;
      unreadable_.push_back(at);
    }
  }
  // Misses that keep coming depend on each other, as in a list. One scan replaces a round for each link.
  if (++rounds_with_misses_ > 2) {
    snapshot_->follow_pointers(std::move(addresses), budget / 4);
    wanted = snapshot_->intervals();
  }
  missed_.insert(missed_.end(), wanted.begin(), wanted.end());
  merge(missed_);
  return nullptr;
}

bool LaunchMemory::commit_pages(const abi::Outcome& outcome) {
  std::vector<std::byte> records(outcome.log_used);
  const Address log_begin = records.empty() ? 0 : workspace_.reserved() + Workspace::largest_heap;
  workspace_.memory.download_mirrored(records.data(), {log_begin, log_begin + records.size()});
  DeferredLog log(std::move(records));
  Changes changes = snapshot_->download_changes(workspace_.pages);
  if (!log.acquire_statics(changes)) return false;
  if (compiled().needs.heap) pools_->download(workspace_.memory, workspace_.pool_blocks);
  if (const Address conflict = changes.commit()) {
    if (++conflicts_ < max_conflicts) return false;
    arrays_.restore();
    throw NeedsCpu(
        Cause::code,
        fmt::format("the loop and a host thread both change the atomic at {:#x}, which a GPU cannot "
                    "share; give the loop its own, or run on the cpu device",
                    conflict));
  }
  snapshot_->download_outputs();
  if (!pools_->keep_live()) plan_.pool_sizes = {};
  log.replay();
  plan_.remember(missed_);
  return true;
}

bool LaunchMemory::commit(const abi::Outcome& outcome) {
  if (snapshot_ && !commit_pages(outcome)) {
    arrays_.restore();
    start_afresh();
    return false;
  }
  if (exact_) exact_->download(workspace_.memory);
  arrays_.commit();
  if (snapshot_) arrays_.remember(plan_.arrays);
  return true;
}

}  // namespace ferry::runtime
