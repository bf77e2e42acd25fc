// What ferry has in a device's primary context, all of which the application's cudaDeviceReset destroys.
// Memory that is mapped by hand, as the mirror is, belongs to no context and survives.
#pragma once

#include "base/stopwatch.hpp"
#include "runtime/gpu/cuda/scanner.hpp"

namespace ferry::runtime::cuda {

class Session {
 public:
  explicit Session(int device);

  bool has_ended() const;

  /// The driver sets the limit aside for every thread that could be resident. False if it cannot.
  bool raise_stack_limit(std::uint64_t bytes);
  /// Puts back the application's limit, if ferry's takes gigabytes.
  void restore_stack_limit() noexcept;

  const Stopwatch age;
  Event application;  // in its default stream
  Queue queue;
  Scanner scanner;

 private:
  Pointer sentinel_ = 0;
  unsigned long long sentinel_id_ = 0;  // no later allocation has it, even at the same address
  std::size_t limit_to_restore_ = 0;
};

}  // namespace ferry::runtime::cuda
