// One call of a parallel loop, as the devices see it.
#pragma once

#include <chrono>

#include "ferry/error.hpp"
#include "ferry/loop.hpp"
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
