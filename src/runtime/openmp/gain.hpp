// On the CPU, a kernel and the program's own loop run on the same threads, and the kernel can lose. Its
// groups of lanes may be too few for the threads. With no lanes, it may not repay their meeting.
#pragma once

#include <atomic>
#include <cstdint>

#include "format/openmp.hpp"
#include "runtime/offload/offload.hpp"

namespace ferry::runtime::openmp {

/// What one loop's launches have shown. Threads may lose each other's updates, which is harmless.
class Gain {
 public:
  struct Circumstances {
    std::uint64_t iterations;
    unsigned threads;
    bool has_team;
    bool is_near_host_loop;  // so the threads may be a pipeline, which a meeting would stall
  };

  void note_launch(const abi::openmp::Loop& loop, const Circumstances& launch, const Offloaded& ran);

  bool is_lacking(std::uint64_t iterations) const { return iterations < least_iterations_; }
  /// Whether its region should not run alone.
  bool wants_team() const { return wants_team_; }

  /// A team's first thread calls this before it runs the loop as written. Each thread calls the other at its
  /// next loop, and when it leaves its region.
  void begin_trial(std::uint64_t iterations);
  static void end_any_trial();

 private:
  std::atomic<bool> has_run_ = false;
  std::atomic<std::uint64_t> least_iterations_ = 0;
  std::atomic<bool> wants_team_ = false;
  std::atomic<double> lanes_pace_ = 0;  // seconds for each iteration, while the two forms are being compared
  std::atomic<unsigned> trials_lost_ = 0;
};

}  // namespace ferry::runtime::openmp
