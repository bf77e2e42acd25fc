// The host's memory as one launch has it on the device: by exact copies if the kernel allows, and otherwise
// by a snapshot of pages. Either way, its ferry::Arrays are there already.
#pragma once

#include <optional>

#include "runtime/gpu/batches.hpp"
#include "runtime/gpu/plan.hpp"
#include "runtime/gpu/resident_arrays.hpp"
#include "runtime/gpu/snapshot.hpp"
#include "runtime/kernel_choice.hpp"

namespace ferry::runtime {

class LaunchMemory {
 public:
  LaunchMemory(Workspace& workspace, KernelChoice& choice, Plan& plan, abi::Items items)
      : workspace_(workspace), choice_(choice), plan_(plan), items_(items), arrays_(workspace) {}

  /// Puts on the device what the kernel is known to need. Returns false if that changed the kernel.
  bool prepare(const DeviceColumns& columns);
  /// If there are any, they have all the copies of the launch, and those are yet to be made.
  const std::vector<Batch>& batches() const { return batches_; }
  /// Whether the kernel cannot stop, and writes to nothing but arrays.
  bool has_no_results() const {
    return !compiled().needs.stops && batches_.empty() && exact_ && exact_->overwritten.empty();
  }
  /// The last step before a round.
  void begin_round(abi::LaunchBlock& block, std::uint64_t threads);
  const abi::Windows& windows() const { return windows_; }
  void end_round();
  void undo_round();

  /// Returns a miss that nothing can satisfy, if there is one.
  const abi::Stop* fetch_missed(const std::vector<abi::Stop>& misses);
  /// False if the address really is read-only.
  bool allow_stores(Address address) { return arrays_.allow_stores(address); }
  /// Why the memory at the address cannot be mirrored, if it is mapped at all.
  const char* why_unfit(Address address) const { return snapshot_->why_unfit(address); }
  /// Drops the copy of the host's memory, which is stale or about to be.
  void start_afresh();

  /// Returns false, having changed nothing, if a host thread got there first.
  bool commit(const abi::Outcome& outcome);

 private:
  const abi::Kernel& compiled() const { return choice_.kernel().compiled(); }
  /// The pages of most arrays are read-only, or dirty from the start.
  bool may_mark_pages() const {
    return compiled().needs.checked_stores && (snapshot_->bytes() != 0 || arrays_.needs_marks());
  }
  /// Takes the ranges that lie in arrays, and returns the rest. Nothing if that changed the kernel.
  std::optional<std::vector<Extent>> find_extents();
  bool fetch_pages(const std::vector<Extent>& extents);
  void check_instead(std::vector<abi::Range> ranges);
  void describe_pages(abi::LaunchBlock& block, std::uint64_t threads);
  void place_windows(Interval heap);
  Interval device_only(Address begin, std::uint64_t size);
  bool commit_pages(const abi::Outcome& outcome);

  Workspace& workspace_;
  KernelChoice& choice_;
  Plan& plan_;
  const abi::Items items_;
  ResidentArrays arrays_;
  std::optional<ExactCopies> exact_;
  std::vector<Batch> batches_;
  abi::Windows windows_{};
  std::optional<Pools> pools_;
  std::optional<Snapshot> snapshot_;
  std::vector<Interval> written_;  // by unchecked stores
  std::vector<Interval> missed_;
  std::vector<Address> unreadable_;  // where probes ended
  std::uint64_t read_ahead_ = 64 << 10;
  unsigned rounds_with_misses_ = 0;
  unsigned conflicts_ = 0;
};

}  // namespace ferry::runtime
