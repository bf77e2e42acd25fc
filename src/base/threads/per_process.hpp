// An object that belongs to one process, such as one that knows of threads. A child of fork makes its own.
#pragma once

#include <atomic>
#include <memory>

#include "base/threads/entry.hpp"

namespace ferry::runtime {

/// Threads that come first at once may each make one, and all but one are dropped. That one is never
/// destroyed, so it can be used while the process exits.
template <class T>
T& per_process() {
  struct Owned {
    Owned* parents;  // which leak checkers can then still reach
    unsigned generation = process_generation();
    T object{};
  };
  static constinit std::atomic<Owned*> latest = nullptr;
  Owned* known = latest.load(std::memory_order_acquire);
  if (known != nullptr && known->generation == process_generation()) return known->object;
  std::unique_ptr<Owned> made(new Owned{known});
  return latest.compare_exchange_strong(known, made.get()) ? made.release()->object : known->object;
}

}  // namespace ferry::runtime
