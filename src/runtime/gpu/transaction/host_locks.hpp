// Holds, on the host, the locks that a loop's items take (format/waiting.hpp). To the program's other threads
// the whole launch is then one critical section.
#pragma once

#include <vector>

#include "format/waiting.hpp"
#include "runtime/gpu/mirror/snapshot.hpp"

namespace ferry::runtime {

class HostLocks {
 public:
  HostLocks() = default;
  HostLocks(const HostLocks&) = delete;
  HostLocks& operator=(const HostLocks&) = delete;
  ~HostLocks() { release(); }

  bool holds_all(const std::vector<abi::LockRecord>& locks) const;
  /// Takes these too. The calling thread must hold no block. Throws if another thread does not let go.
  void acquire(std::vector<abi::LockRecord> locks);
  void release() noexcept;

  /// What makes the copy of each held lock a free one.
  std::vector<Patch> as_if_free() const;
  /// A commit leaves them held, and says what their release must store.
  std::span<HeldWord> spin_locks() { return spin_locks_; }

 private:
  std::vector<abi::LockRecord> held_;  // sorted
  std::vector<HeldWord> spin_locks_;
  unsigned times_acquired_ = 0;
};

/// Whether the program has no thread but the caller's.
bool is_only_thread();
/// Whether another process can reach any of the locks.
bool are_in_shared_memory(const std::vector<abi::LockRecord>& locks);

}  // namespace ferry::runtime
