#include "runtime/cpu/short_loops.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"

namespace ferry::runtime {
namespace {

constexpr double sharing_seconds = 10e-6;
constexpr double measurable_seconds = 1e-6;
constexpr double piece_seconds = 2e-6;
constexpr std::size_t min_pieces_in_part = 4;
constexpr unsigned launches_before_trial = 4, most_doublings = 7;
// A trial begins with its data in other cores' caches.
constexpr unsigned launches_in_trial = 3;
constexpr double slack_in_trial = 3;

}  // namespace

std::size_t ShortLoops::start_alone(std::size_t groups,
                                    const std::function<void(std::size_t, std::size_t)>& run) {
  double pace = seconds_per_group_.load(std::memory_order_relaxed);
  const unsigned left_in_trial = launches_left_in_trial_.load(std::memory_order_relaxed);
  if (left_in_trial == 0 && pace * static_cast<double>(groups) > sharing_seconds) return 0;
  const double slack = left_in_trial != 0 ? slack_in_trial : 1;
  // The data may have changed, so the clock is read after one group, and then ever more rarely.
  const Stopwatch stopwatch;
  std::size_t done = 0;
  while (done < groups) {
    const std::size_t end = std::min(8 * done + 1, groups);
    run(done, end);
    done = end;
    const double seconds = stopwatch.seconds();
    pace = seconds / static_cast<double>(done);
    if (seconds > slack * measurable_seconds &&
        pace * static_cast<double>(groups - done) > slack * sharing_seconds)
      break;
  }
  if (left_in_trial != 0) {
    launches_left_in_trial_.store(done == groups ? left_in_trial - 1 : 0, std::memory_order_relaxed);
  } else if (done == groups) {
    failed_trials_.store(0, std::memory_order_relaxed);
  }
  seconds_per_group_.store(pace, std::memory_order_relaxed);
  return done;
}

std::size_t ShortLoops::least_piece(std::size_t groups_in_part) const {
  // This launch's items may be far slower than the last one's.
  return std::min(least_piece_.load(std::memory_order_relaxed), groups_in_part / min_pieces_in_part + 1);
}

void ShortLoops::note_shared_launch(double seconds, std::size_t groups_in_part) {
  const double share = piece_seconds / std::max(seconds, piece_seconds);
  least_piece_.store(static_cast<std::size_t>(share * static_cast<double>(groups_in_part)) + 1,
                     std::memory_order_relaxed);
  const bool is_short = seconds < 4 * sharing_seconds;
  is_brief_.store(is_short, std::memory_order_relaxed);
  // On a crowded machine, sharing itself may be what is slow. But a few items may be waiting for each other.
  if (!is_short && groups_in_part <= 1) return;
  const unsigned failures = failed_trials_.load(std::memory_order_relaxed);
  if (++shared_launches_ < launches_before_trial << (is_short ? failures : most_doublings)) return;
  shared_launches_.store(0, std::memory_order_relaxed);
  failed_trials_.store(std::min(failures + 1, most_doublings), std::memory_order_relaxed);
  launches_left_in_trial_.store(launches_in_trial, std::memory_order_relaxed);
}

}  // namespace ferry::runtime
