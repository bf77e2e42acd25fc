// The strategy for any kernel: a snapshot of pages, a page table that tells checked accesses which are there,
// and a heap and a log. A round that misses a page can have it and run again.
#pragma once

#include <optional>

#include "runtime/gpu/mirror/exact_copies.hpp"
#include "runtime/gpu/mirror/snapshot.hpp"
#include "runtime/gpu/transaction/deferred_log.hpp"
#include "runtime/gpu/transaction/host_locks.hpp"
#include "runtime/gpu/transaction/plan.hpp"
#include "runtime/kernels/kernel_choice.hpp"

namespace ferry::runtime {

class PagedMemory {
 public:
  PagedMemory(Workspace& workspace, const KernelChoice& choice, Plan& plan, abi::Items items,
              LaunchBlocks& blocks)
      : workspace_(workspace), choice_(choice), plan_(plan), items_(items), blocks_(blocks) {}

  bool has_begun() const { return snapshot_.has_value(); }
  /// Drops the copy of the host's memory, which is stale or about to be.
  void start_afresh();
  /// Returns the unchecked ranges that could not be fetched.
  std::vector<abi::Range> fetch(const std::vector<Extent>& extents);

  void begin_round(abi::LaunchBlock& block, std::uint64_t threads);
  const abi::Windows& windows() const { return windows_; }
  void end_round();
  void undo_round();

  /// Returns a miss that nothing can satisfy, if there is one.
  const abi::Stop* fetch_missed(const std::vector<abi::Stop>& misses);
  /// For a store to a page that was taken for read-only. If so, the next round has it right.
  bool has_become_writable(Address address);
  /// Why the memory at the address cannot be mirrored, if it is mapped at all.
  const char* why_unfit(Address address) const { return snapshot_->why_unfit(address); }

  DeferredLog download_log(std::uint64_t bytes);
  /// False for what items have allocated, and for their stacks.
  bool is_the_hosts(Address address) const;
  HostLocks& host_locks() { return host_locks_; }
  /// Returns false, having changed nothing, if a host thread got there first.
  bool commit(DeferredLog& log);

 private:
  const abi::Kernel& compiled() const { return choice_.kernel().compiled(); }
  /// The pages of most taken blocks are read-only, or dirty from the start.
  Intervals markable_pages() const;
  Snapshot::Writes find_writes(const std::vector<Extent>& extents);
  void watch_frozen_pages();
  void place_windows(Interval heap);
  Interval device_only(Address begin, std::uint64_t size);
  Interval wanted_for(const abi::Stop& miss, std::uint64_t window);
  bool is_satisfied(Address address);

  Workspace& workspace_;
  const KernelChoice& choice_;
  Plan& plan_;
  const abi::Items items_;
  LaunchBlocks& blocks_;
  HostLocks host_locks_;
  abi::Windows windows_{};
  std::optional<Pools> pools_;
  std::optional<Snapshot> snapshot_;
  Intervals written_;  // by unchecked stores
  Intervals atomic_;   // the same, by atomic updates
  Intervals missed_;
  std::vector<Address> unreadable_;  // where probes ended
  std::uint64_t read_ahead_ = 64 << 10;
  unsigned rounds_with_misses_ = 0;
  unsigned conflicts_ = 0;
  unsigned doubts_ = 0;
  bool is_outdated_ = false;
};

}  // namespace ferry::runtime
