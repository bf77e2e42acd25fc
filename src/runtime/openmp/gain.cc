#include "runtime/openmp/gain.hpp"

#include <optional>
#include <utility>

#include "base/stopwatch.hpp"
#include "runtime/openmp/launch.hpp"

namespace ferry::runtime::openmp {
namespace {

namespace trait = abi::openmp::trait;

constexpr double worth_meeting_seconds = 50e-6;
constexpr double worth_moving_seconds = 1e-3;   // to a GPU, between loops on the host
constexpr std::uint64_t groups_to_balance = 2;  // for each thread
constexpr unsigned most_trials = 2;
constexpr double clear_loss = 4;

struct Trial {
  Gain* gain;
  double kernel_seconds;
  Stopwatch stopwatch;
};
thread_local constinit std::optional<Trial> trial;

}  // namespace

void Gain::note_launch(const abi::openmp::Loop& loop, const Circumstances& launch, const Offloaded& ran) {
  // Every launch must give the same bits, and threads would group a reduction's terms otherwise.
  if (ran.device.kind != DeviceName::cpu || !ran.rounds_as_native || loop.fold != nullptr) return;
  if (!has_run_) return has_run_.store(true);  // its caches were cold
  const bool is_short = ran.kernel_seconds < worth_meeting_seconds;
  if (ran.lanes == 1) {
    if (!launch.has_team || (!is_short && !launch.is_near_host_loop)) return;
    if (is_for_cpu() || (launch.is_near_host_loop && ran.kernel_seconds < worth_moving_seconds))
      least_iterations_ = launch.iterations + 1;
    return;
  }
  const std::uint64_t enough = groups_to_balance * ran.lanes * launch.threads;
  const bool is_in_doubt = !is_short && launch.iterations < enough && trials_lost_ < most_trials &&
                           !loop.has_any(trait::is_light | trait::among_teams) && is_for_cpu();
  if (wants_team_ != is_in_doubt) wants_team_ = is_in_doubt;
  if (!is_in_doubt) return;
  least_iterations_ = launch.iterations + 1;
  lanes_pace_ = ran.kernel_seconds / static_cast<double>(launch.iterations);
}

void Gain::begin_trial(std::uint64_t iterations) {
  if (const double pace = lanes_pace_; pace != 0) trial = Trial{this, pace * static_cast<double>(iterations)};
}

void Gain::end_any_trial() {
  if (!trial) return;
  const auto [gain, kernel_seconds, stopwatch] = *std::exchange(trial, std::nullopt);
  const double seconds = stopwatch.seconds();
  if (seconds <= kernel_seconds) return gain->lanes_pace_.store(0);
  if (seconds > clear_loss * kernel_seconds) gain->trials_lost_ = most_trials;
  if (++gain->trials_lost_ < most_trials) return;
  gain->least_iterations_ = 0;
  gain->lanes_pace_ = 0;
  gain->wants_team_ = false;
}

}  // namespace ferry::runtime::openmp
