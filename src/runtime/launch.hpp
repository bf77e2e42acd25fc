// One call of a parallel loop, as the devices see it.
#pragma once

#include <chrono>
#include <functional>

#include "ferry/error.hpp"
#include "ferry/loop.hpp"
#include "ferry/reduce.hpp"
#include "ferry/report.hpp"

namespace ferry::runtime {

struct Launch {
  const detail::Loop& loop;
  std::size_t first;  // the items before it are done; a device advances it as it commits
  std::size_t end;
  unsigned threads;  // 0 for all
  Report& report;
  bool rehearsal = false;    // on the emulated device: trace the items, and commit nothing
  bool uses_arrays = false;  // a device sets it
  detail::Number summed = detail::Number::other;  // what its one column holds, if only their sum matters
  std::size_t left_to_sum = 0;                    // a device sets it, if it has begun that sum
  bool may_return_early = false;
  /// Set if the device is still at work. It waits, and returns the kernel's seconds.
  std::function<double()> finish;
};

/// A failure that leaves the host's memory as it was, and that the CPU would not meet. `auto` runs there
/// instead.
class NeedsCpu : public Error {
 public:
  using Error::Error;
};

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace ferry::runtime
