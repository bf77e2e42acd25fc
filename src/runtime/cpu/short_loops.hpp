// Waking other threads and waiting for them takes about ten microseconds, which is longer than many loops do.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <limits>

namespace ferry::runtime {

/// What one kernel's launches have shown. Threads may lose each other's updates, which is harmless.
class ShortLoops {
 public:
  /// If the loop should be short, runs its groups on this thread for as long as that still looks true.
  /// Returns how many it ran.
  std::size_t start_alone(std::size_t groups, const std::function<void(std::size_t, std::size_t)>& run);

  /// How many groups are worth the cost of taking them, when each thread's part has `groups_in_part`.
  std::size_t least_piece(std::size_t groups_in_part) const;

  /// Whether the latest shared launch took little longer than sharing it did.
  bool is_brief() const { return is_brief_.load(std::memory_order_relaxed); }

  void note_shared_launch(double seconds, std::size_t groups_in_part);

 private:
  std::atomic<double> seconds_per_group_ = std::numeric_limits<double>::infinity();
  std::atomic<std::size_t> least_piece_ = 1;
  std::atomic<bool> is_brief_ = false;
  std::atomic<unsigned> shared_launches_ = 0;  // since the last trial of running alone
  std::atomic<unsigned> failed_trials_ = 0;    // in a row
  std::atomic<unsigned> launches_left_in_trial_ = 0;
};

}  // namespace ferry::runtime
