// On the CPU, a kernel and the program's own loop run on the same threads, and the kernel can lose: it may be
// too brief to repay its launch, have no lanes, or have too few groups of them for the threads. So a loop
// that is launched often gets a *trial* as written, and stays so up to that length unless it loses.
#pragma once

#include <atomic>
#include <cstdint>

#include "format/openmp.hpp"
#include "runtime/offload/offload.hpp"

namespace ferry::runtime::openmp {

/// One such run in so many is launched all the same, as a *sample*. The work may have changed, and `auto`
/// must know what a GPU would save. It is prime, since a loop's lengths often come in a cycle.
inline constexpr unsigned runs_for_sample = 31;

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

  /// Whether its region should not run alone.
  bool wants_team() const { return leaves_to_team(0); }
  bool leaves_to_team(std::uint64_t iterations) const;
  /// For a region that runs alone: whether the loop is too short to be worth a launch or a team.
  bool leaves_to_one_thread(std::uint64_t iterations) const;
  bool is_sample(std::uint64_t iterations) const;

  /// Each thread calls one of these before it runs the loop as written.
  void note_run_by_team(std::uint64_t iterations, bool is_first_thread);
  void note_run_by_one_thread();
  /// And this at its next loop, and when it leaves its region.
  static void end_any_trial();

 private:
  bool may_leave() const;
  bool is_trial_due(const abi::openmp::Loop& loop, const Circumstances& launch, const Offloaded& ran);
  void count_run();
  void judge(double seconds, double kernel_seconds);

  // The least numbers of iterations for a launch.
  std::atomic<std::uint64_t> least_beside_host_loop_ = 0;
  std::atomic<std::uint64_t> least_alone_ = 0;
  std::atomic<std::uint64_t> least_in_team_ = 0;
  std::atomic<std::uint64_t> least_proven_ = 0;  // while `least_in_team_` is more, that is on trial
  std::atomic<double> kernel_seconds_ = 0;       // at that length
  std::atomic<std::uint64_t> gpu_launches_seen_ = 0;
  std::atomic<bool> is_sample_due_ = false;
  std::atomic<bool> is_uneven_ = false;

  // Mostly the first thread's, so they have a cache line of their own.
  alignas(64) std::atomic<bool> has_run_ = false;
  std::atomic<unsigned> runs_ = 0;
  std::atomic<unsigned> lead_ = 0;         // of launches that a team might beat, over those too short for one
  std::atomic<bool> is_unbeaten_ = false;  // the latest trial
  std::atomic<unsigned> trials_lost_ = 0;
  std::atomic<double> seconds_lost_ = 0;
};

}  // namespace ferry::runtime::openmp
