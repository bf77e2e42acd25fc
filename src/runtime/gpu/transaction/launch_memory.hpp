// The host's memory as one launch has it on the device. Taken blocks are there already, and the rest travels
// by one of the strategies below.
#pragma once

#include <optional>

#include "runtime/gpu/transaction/batches.hpp"
#include "runtime/gpu/transaction/paged_memory.hpp"
#include "runtime/gpu/transaction/repair.hpp"

namespace ferry::runtime {

enum class Strategy {
  exact,    // just the bytes of the kernel's ranges go up and come down (exact_copies.hpp)
  batched,  // the same, overlapped with the kernel (batches.hpp)
  paged     // whole pages go up, and changed bytes come down (paged_memory.hpp)
};

class LaunchMemory {
 public:
  LaunchMemory(Workspace& workspace, const KernelChoice& choice, Plan& plan, abi::Items items,
               LaunchBlocks& blocks)
      : workspace_(workspace), choice_(choice), plan_(plan), items_(items), blocks_(blocks) {}

  /// Chooses a strategy, puts on the device what the kernel is known to need, and holds the taken blocks. If
  /// it returns a repair, it has not, and must be called again.
  std::optional<Repair> prepare(const DeviceColumns& columns, bool may_batch);
  Strategy strategy() const { return strategy_; }
  /// Under the batched strategy they have all the copies of the launch, and those are yet to be made.
  const std::vector<Batch>& batches() const { return batches_; }
  PagedMemory& paged() { return paged_; }
  /// Whether the kernel cannot stop, and writes to nothing but taken blocks.
  bool has_no_results() const {
    return !compiled().needs.stops && strategy_ == Strategy::exact && exact_.overwritten.empty();
  }
  bool copies_nothing() const { return has_no_results() && exact_.read.empty(); }

  /// The last step before a round.
  void begin_round(abi::LaunchBlock& block, std::uint64_t threads);
  void end_round();
  void undo_round();
  /// False if the address really is read-only.
  bool allow_stores(Address address);
  /// Returns false, having undone the round, if a host thread got there first.
  bool commit(DeferredLog& log);

 private:
  const abi::Kernel& compiled() const { return choice_.kernel().compiled(); }
  /// Nothing if the kernel must change.
  std::optional<std::vector<Extent>> find_extents(Repair& repair) const;
  /// Returns the extents that taken blocks do not hold.
  std::vector<Extent> add_to_blocks(const std::vector<Extent>& extents);
  std::vector<abi::Range> send(const std::vector<Extent>& extents, const DeviceColumns& columns,
                               bool may_batch);

  Workspace& workspace_;
  const KernelChoice& choice_;
  Plan& plan_;
  const abi::Items items_;
  LaunchBlocks& blocks_;
  Strategy strategy_ = Strategy::exact;
  ExactCopies exact_;
  std::vector<Batch> batches_;
  PagedMemory paged_{workspace_, choice_, plan_, items_, blocks_};
  bool has_added_found_ = false;
};

}  // namespace ferry::runtime
