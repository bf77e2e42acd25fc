// On the CPU, a kernel and the program's own loop run on the same threads, and the kernel can lose. Its
// groups of lanes may be too few for the threads. With no lanes, it may not repay their meeting. And a brief
// one takes longer to launch than it can save.
#pragma once

#include <atomic>
#include <cstdint>

#include "format/openmp.hpp"
#include "runtime/offload/offload.hpp"

namespace ferry::runtime::openmp {

/// One region in so many is a *sample*, which launches its brief loops all the same. They may have grown, and
/// `auto` must know what a GPU would save.
inline constexpr unsigned regions_for_sample = 32;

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

  bool is_lacking(std::uint64_t iterations) const {
    return iterations < least_iterations_ || is_brief(iterations);
  }
  bool is_brief(std::uint64_t iterations) const;
  /// Whether it is not even worth a team, so that a region which runs alone may run it as written.
  bool is_tiny(std::uint64_t iterations) const;
  void note_tiny_run();
  /// Whether its region should not run alone.
  bool wants_team(bool is_sample = false) const { return wants_team_ || (!is_sample && is_brief(0)); }

  /// A team's first thread calls this before it runs the loop as written. Each thread calls the other at its
  /// next loop, and when it leaves its region.
  void begin_trial(std::uint64_t iterations);
  static void end_any_trial();

 private:
  void note_length(const abi::openmp::Loop& loop, const Circumstances& launch, double seconds);
  void doubt(std::atomic<std::uint64_t>& least, const Circumstances& launch, double seconds);

  std::atomic<bool> has_run_ = false;
  std::atomic<std::uint64_t> least_iterations_ = 0;
  std::atomic<std::uint64_t> least_not_brief_ = 0;
  std::atomic<std::uint64_t> least_not_tiny_ = 0;
  std::atomic<bool> wants_team_ = false;
  std::atomic<unsigned> lead_of_brief_ = 0;  // launches, over those too short for a team
  std::atomic<double> kernel_pace_ = 0;  // seconds for each iteration, while the two forms are being compared
  std::atomic<unsigned> trials_lost_ = 0;
  std::atomic<double> seconds_lost_ = 0;
};

/// Draws whether this thread's next region is a sample.
bool is_sample_due();

}  // namespace ferry::runtime::openmp
