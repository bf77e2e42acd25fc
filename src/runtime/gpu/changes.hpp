// What a loop wrote, ready to be committed to the host's memory.
#pragma once

#include <memory>
#include <vector>

#include "abi/device.hpp"

namespace ferry::runtime {

class Changes {
 public:
  /// Adds whole pages that held `before`. Returns space for what they hold now.
  std::byte* add(abi::Interval pages, const std::byte* before, bool atomic);
  /// Forgets the changes to bytes within one page.
  void discard(abi::Interval interval);

  /// Writes only the bytes that changed, since other threads may be using the rest of a page. On pages that
  /// the loop changed atomically, each word is compared and swapped. If a host thread has changed one
  /// meanwhile, nothing is written and its address is returned; otherwise 0.
  abi::Address commit();

 private:
  struct Stretch {
    abi::Interval pages;
    const std::byte* before;
    std::unique_ptr<std::byte[]> after;
    bool atomic;
  };

  abi::Address commit_atomic_words();

  std::vector<Stretch> stretches_;
};

}  // namespace ferry::runtime
