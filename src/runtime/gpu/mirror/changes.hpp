// What a loop wrote, ready to be committed to the host's memory.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "format/device.hpp"

namespace ferry::runtime {

/// A spin lock that the host holds for the loop.
struct HeldWord {
  abi::Address address;
  std::uint64_t size;
  std::uint64_t held;
  std::uint64_t afterwards;  // what the loop left there
};

class Changes {
 public:
  /// Adds whole pages that held `before`. Returns space for what they hold now.
  std::byte* add(abi::Interval pages, const std::byte* before, bool atomic);
  /// Forgets the changes to bytes within one page.
  void discard(abi::Interval interval);

  /// Writes only the bytes that changed, since other threads may be using the rest of a page. On pages that
  /// the loop changed atomically, each word is compared and swapped. If a host thread has changed one
  /// meanwhile, or other bytes that such a loop changed, nothing is written and the address is returned;
  /// otherwise 0. The sorted spin locks stay held.
  abi::Address commit(std::span<HeldWord> spin_locks);

 private:
  struct Stretch {
    abi::Interval pages;
    const std::byte* before;
    std::unique_ptr<std::byte[]> after;
    bool atomic;
  };

  abi::Address find_conflict() const;
  abi::Address commit_atomic_words(std::span<HeldWord> spin_locks);

  std::vector<Stretch> stretches_;
};

}  // namespace ferry::runtime
