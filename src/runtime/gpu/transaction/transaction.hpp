// Runs items on a device so that the host's memory changes only after a round in which nothing was missing.
//
// A thread that lacks something (a page, a call target, heap, stack) says so and ends. The host undoes the
// round, supplies it and starts again. Each repair makes progress, or else the launch ends with an error.
#pragma once

#include "runtime/gpu/transaction/repeats.hpp"
#include "runtime/gpu/transaction/stops.hpp"
#include "runtime/kernels/device.hpp"

namespace ferry::runtime {

/// It takes as many of the request's items as fit the device.
class Transaction {
 public:
  /// With a tracer the kernel reports its accesses. Unless `may_take_blocks`, only resident ones stay.
  Transaction(const LaunchRequest& request, DeviceName device, Workspace& workspace, LaunchResult& result,
              Tracer* tracer, bool may_take_blocks);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  abi::Items items() const { return items_; }

  /// Runs rounds until one has finished, which must then be committed or undone. If it returns an item, or
  /// throws, the host's memory is unchanged.
  std::optional<Raised> run();
  /// False if a host thread got there first. Then nothing has changed, and it must be run again.
  bool commit();
  /// Whether the loop's column stays on the device, for its sequence.
  bool keeps_column() const;
  Address column() const { return columns_.first_on_device(); }
  /// After a commit, if others can be queued by its record.
  std::optional<Repeatable> as_repeatable() const;
  void undo() { memory_.undo_round(); }

 private:
  struct LoadedKernel;

  const abi::Kernel& compiled() const { return choice_.kernel().compiled(); }
  std::uint64_t count() const { return items_.end - items_.first; }
  bool is_sliced() const;
  bool has_tiles() const { return request_.tiling.shared_bytes != 0; }
  /// Items run in whole groups of this many.
  std::uint64_t group() const { return has_tiles() ? detail::tile_lanes : 1; }
  std::uint64_t most_threads() const;

  void load_kernel();
  void run_round();
  /// Returns whether its time is still to be asked for.
  bool run_kernel(const Call& call);
  /// Returns whether the round that has just finished must run again, which it has then undone.
  bool must_run_again();
  std::vector<abi::LockRecord> locks_of_host(const DeferredLog& log);
  std::vector<abi::LockRecord> find_contested_locks(const StoppedRound& stopped);
  void take_host_locks(const std::vector<abi::LockRecord>& locks);

  const LaunchRequest& request_;
  Workspace& workspace_;
  LaunchResult& result_;
  Tracer* tracer_;
  KernelChoice choice_;
  const abi::Items items_;
  DeviceColumns columns_;
  LoadedKernel* loaded_ = nullptr;
  Plan plan_;
  LaunchBlocks blocks_;
  LaunchMemory memory_{workspace_, choice_, plan_, items_, blocks_};
  bool was_only_thread_ = false;

  // Of the latest round.
  abi::LaunchBlock block_{};
  abi::Outcome outcome_{};
  std::optional<DeferredLog> log_;
  std::uint64_t threads_ = 0;
};

}  // namespace ferry::runtime
