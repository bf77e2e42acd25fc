#include "runtime/gpu/transaction/launch_memory.hpp"

#include <utility>

#include "runtime/gpu/transaction/windows.hpp"

namespace ferry::runtime {
namespace {

using abi::Range;

bool can_go_unchecked(const Range& range, Interval extent, Address anchor) {
  const Address differences =
      ((extent.begin - abi::page_size) ^ (extent.end + abi::page_size)) | (anchor ^ extent.begin);
  return (extent.begin | range.stride) % range.alignment == 0 && differences >> abi::lowest_mask_bit == 0;
}

}  // namespace

std::optional<std::vector<Extent>> LaunchMemory::find_extents(Repair& repair) const {
  const Kernel& kernel = choice_.kernel();
  std::vector<Extent> extents;
  extents.reserve(compiled().recipe.ranges.size());
  for (const Range& range : compiled().recipe.ranges) {
    const auto extent = kernel.extent(range, choice_.arguments(), items_.first, items_.end);
    if (range.use == Range::likely) {
      if (extent) extents.push_back({&range, *extent});
    } else if (!extent || !can_go_unchecked(range, *extent, kernel.anchor(range, choice_.arguments()))) {
      repair.unfetchable.push_back(range);
    } else if (range.use == Range::written && first_frozen_in(choice_.arguments(), *extent)) {
      repair.written.push_back(*extent);
    } else {
      extents.push_back({&range, *extent});
    }
  }
  return repair.written.empty() && repair.unfetchable.empty() ? std::optional(std::move(extents))
                                                              : std::nullopt;
}

std::vector<Extent> LaunchMemory::add_to_blocks(const std::vector<Extent>& extents) {
  for (const Extent& extent : extents) {
    if (extent.range->use != Range::likely) blocks_.consider(extent.interval);
  }
  if (compiled().needs.page_table) {
    const std::vector<Address> targets = likely_targets(choice_, items_);
    for (std::size_t k = 0; k < targets.size(); ++k) {
      if (blocks_.add_checked(targets[k], false) && plan_.stored_likely_ranges.contains(k))
        blocks_.allow_stores(targets[k]);
    }
    if (!std::exchange(has_added_found_, true)) blocks_.add_found(plan_.found_blocks);
  }
  const Interval image = choice_.kernel().image();
  if (!is_empty(image)) blocks_.borrow_idle(image, address_limit);
  std::vector<Extent> others;
  for (const Extent& extent : extents) {
    const Range::Use use = extent.range->use;
    if (use == Range::likely || !blocks_.add_range(extent.interval, use == Range::written))
      others.push_back(extent);
  }
  return others;
}

/// Returns the ranges that cannot be put on the device.
std::vector<Range> LaunchMemory::send(const std::vector<Extent>& extents, const DeviceColumns& columns,
                                      bool may_batch) {
  const abi::Needs& needs = compiled().needs;
  exact_ = {};
  batches_.clear();
  if (!needs.mirror) paged_.start_afresh();
  if (!needs.page_table && !paged_.has_begun()) {
    if (may_batch && !needs.stops)
      batches_ = plan_batches(items_, extents, choice_, columns, workspace_.memory, blocks_);
    strategy_ = batches_.empty() ? Strategy::exact : Strategy::batched;
    if (strategy_ == Strategy::batched || !needs.mirror) return {};
    if (auto copies = ExactCopies::plan(extents, choice_.kernel().image(), blocks_.taken_spans());
        copies && copies->upload(workspace_.memory, blocks_)) {
      exact_ = std::move(*copies);
      return {};
    }
  }
  strategy_ = Strategy::paged;
  return paged_.fetch(extents);
}

std::optional<Repair> LaunchMemory::prepare(const DeviceColumns& columns, bool may_batch) {
  Repair repair;
  const std::optional<std::vector<Extent>> extents = find_extents(repair);
  if (!extents) return repair;
  repair.unfetchable = send(add_to_blocks(*extents), columns, may_batch);
  const auto find_overwritten = [&] { return overwritten_intervals(*extents); };
  if (repair.unfetchable.empty() && blocks_.hold(compiled().needs.page_table, std::cref(find_overwritten)))
    return std::nullopt;
  paged_.start_afresh();
  return repair;
}

void LaunchMemory::begin_round(abi::LaunchBlock& block, std::uint64_t threads) {
  if (strategy_ == Strategy::paged) paged_.begin_round(block, threads);
  if (compiled().needs.stops) blocks_.save();
}

void LaunchMemory::end_round() {
  if (strategy_ == Strategy::paged) paged_.end_round();
}

void LaunchMemory::undo_round() {
  blocks_.undo();
  if (strategy_ == Strategy::paged) paged_.undo_round();
}

bool LaunchMemory::allow_stores(Address address) {
  if (!blocks_.allow_stores(address)) return paged_.has_become_writable(address);
  // The next launch may be given another block in the same place, as when two buffers swap roles.
  const std::vector<Address> targets = likely_targets(choice_, items_);
  for (std::size_t k = 0; k < targets.size(); ++k) {
    if (block_at(targets[k]) == block_at(address)) plan_.stored_likely_ranges.insert(k);
  }
  return true;
}

bool LaunchMemory::commit(DeferredLog& log) {
  if (strategy_ == Strategy::paged && !paged_.commit(log)) {
    blocks_.undo();
    paged_.start_afresh();
    return false;
  }
  exact_.download(workspace_.memory);
  blocks_.commit();
  if (compiled().needs.page_table) plan_.found_blocks = blocks_.found();
  return true;
}

}  // namespace ferry::runtime
