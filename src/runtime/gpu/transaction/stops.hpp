// Answers the reasons for which a round's threads stopped: by supplying what they lacked, with a repair of
// the kernel, or with an error that names the item and its line.
#pragma once

#include "runtime/gpu/transaction/launch_memory.hpp"

namespace ferry::runtime {

/// An item met an error that only the host can raise, such as an uncaught exception.
struct Raised {
  std::size_t item;
  std::string line;
};

class StoppedRound {
 public:
  /// Takes the stops from the device.
  StoppedRound(Workspace& workspace, const abi::Kernel& kernel, const abi::Outcome& outcome,
               std::uint64_t threads);

  bool has(abi::StopReason reason) const { return first_of(reason) != nullptr; }
  /// Throws for a stop that nothing can mend, unless the host must raise it.
  std::optional<Raised> find_failure(LaunchMemory& memory) const;
  /// Those that items found a host thread holding.
  std::vector<abi::LockRecord> held_locks() const;
  /// Each call makes progress, or throws.
  Repair supply(LaunchMemory& memory, Plan& plan, Backend::Code& code) const;

 private:
  const abi::Stop* first_of(abi::StopReason reason) const;
  std::vector<abi::Stop> all_of(abi::StopReason reason) const;
  abi::Site site_of(const abi::Stop& stop) const;
  template <class Failure>
  [[noreturn]] void fail(const abi::Stop& stop, const std::string& what, Cause cause = Cause::code) const;

  void fetch_missed(PagedMemory& memory) const;
  void grow_stack(const abi::Stop& stop, Plan& plan, Backend::Code& code) const;
  void add_targets(abi::Hints& hints) const;

  Workspace& workspace_;
  const abi::Kernel& kernel_;
  const abi::Outcome& outcome_;
  std::uint64_t threads_;
  std::vector<abi::Stop> stops_;  // in the order of their items
};

}  // namespace ferry::runtime
