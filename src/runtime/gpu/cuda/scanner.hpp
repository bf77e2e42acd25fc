// Finds the least and greatest of an array's integers on the card.
#pragma once

#include <map>
#include <mutex>

#include "runtime/gpu/cuda/queue.hpp"

namespace ferry::runtime::cuda {

class Scanner {
 public:
  /// It waits for the queue. Any thread that is in the context may call it, always with the same
  /// `most_blocks`.
  Extremes scan(const Integers& integers, Queue& queue, unsigned most_blocks);

 private:
  Handle kernel_for(const Integers& integers);

  std::mutex mutex_;
  std::map<std::pair<std::uint32_t, bool>, Handle> kernels_;
  void* results_ = nullptr;  // pinned
};

}  // namespace ferry::runtime::cuda
