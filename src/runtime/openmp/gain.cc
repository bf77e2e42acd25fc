#include "runtime/openmp/gain.hpp"

#include <optional>
#include <utility>

#include "base/stopwatch.hpp"
#include "runtime/memory/admission.hpp"
#include "runtime/openmp/launch.hpp"

namespace ferry::runtime::openmp {
namespace {

namespace trait = abi::openmp::trait;

constexpr double worth_team_seconds = 2e-6;
constexpr double launch_seconds = 4e-6;  // beside the kernel's
constexpr double worth_meeting_seconds = 50e-6;
constexpr double worth_moving_seconds = 1e-3;   // to a GPU, which should then hear of every launch
constexpr std::uint64_t groups_to_balance = 2;  // for each thread
constexpr unsigned lead_for_trial = 8;
constexpr unsigned lead_for_trial_of_lanes = 64;  // which may be lost many times over
constexpr unsigned most_trials = 2;
constexpr double clear_loss = 4;
constexpr double bearable_loss_seconds = 300e-6;  // since a brief trial may meet cold caches
constexpr double clear_growth = 4;

struct Trial {
  Gain* gain;
  double kernel_seconds;
  Stopwatch stopwatch;
};
thread_local constinit std::optional<Trial> trial;

/// Whether its groups of lanes leave threads idle. So few items are nothing for a GPU either.
bool is_uneven(const abi::openmp::Loop& loop, const Gain::Circumstances& launch, const Offloaded& ran) {
  return ran.kernel_seconds >= worth_meeting_seconds && ran.lanes > 1 && !loop.has_any(trait::is_light) &&
         ran.done < groups_to_balance * ran.lanes * launch.threads;
}

}  // namespace

/// Once other loops go to a GPU, this one should have the chance to follow its data.
bool Gain::may_leave() const {
  return is_uneven_ || (!is_sample_due_ && gpu_launches_seen_ == count_gpu_launches());
}

bool Gain::leaves_to_team(std::uint64_t iterations) const {
  return iterations < least_beside_host_loop_ || (iterations < least_in_team_ && may_leave());
}

bool Gain::leaves_to_one_thread(std::uint64_t iterations) const {
  return iterations < least_alone_ && may_leave();
}

bool Gain::is_sample(std::uint64_t iterations) const {
  return is_sample_due_ && (iterations < least_in_team_ || iterations < least_alone_);
}

void Gain::note_launch(const abi::openmp::Loop& loop, const Circumstances& launch, const Offloaded& ran) {
  const double seconds = ran.kernel_seconds;
  const bool is_on_cpu = ran.device.kind == DeviceName::cpu;
  const bool was_sample = is_sample(launch.iterations);
  if (was_sample) is_sample_due_ = false;
  if (is_on_cpu ? was_sample && seconds > clear_growth * (kernel_seconds_ + launch_seconds)
                : least_in_team_ != 0)
    least_in_team_ = least_proven_ = lead_ = 0;
  // Every launch must give the same bits, and threads would group a reduction's terms otherwise.
  if (!is_on_cpu || !ran.rounds_as_native || loop.fold != nullptr) return;
  gpu_launches_seen_ = count_gpu_launches();
  if (was_sample) return;
  if (!has_run_) return has_run_.store(true);  // its caches were cold
  if (launch.is_near_host_loop && ran.lanes == 1 && (is_for_cpu() || seconds < worth_moving_seconds)) {
    least_beside_host_loop_ = launch.iterations + 1;
  } else if (loop.has_any(trait::among_teams)) {
    return;
  } else if (!launch.has_team && seconds < worth_team_seconds) {
    // Only a light loop's time is bound by its length.
    if (loop.has_any(trait::is_light)) least_alone_ = std::max(least_alone_.load(), launch.iterations + 1);
    if (lead_ != 0) --lead_;
  } else if (is_trial_due(loop, launch, ran)) {
    least_in_team_ = launch.iterations + 1;
    kernel_seconds_ = seconds;
    is_uneven_ = is_uneven(loop, launch, ran);
    is_unbeaten_ = false;
  }
}

bool Gain::is_trial_due(const abi::openmp::Loop& loop, const Circumstances& launch, const Offloaded& ran) {
  if (trials_lost_ >= most_trials || launch.iterations < least_in_team_ || least_proven_ != least_in_team_)
    return false;
  if (is_uneven(loop, launch, ran)) return true;
  if (ran.kernel_seconds >= worth_moving_seconds && !is_for_cpu()) return false;
  const bool risks_little = ran.kernel_seconds < worth_meeting_seconds || ran.lanes == 1;
  return ++lead_ >= (risks_little ? lead_for_trial : lead_for_trial_of_lanes);
}

void Gain::count_run() {
  const unsigned runs = runs_ + 1;
  runs_.store(runs, std::memory_order_relaxed);
  if (runs % runs_for_sample == 0 && !is_uneven_) is_sample_due_ = true;
}

void Gain::note_run_by_one_thread() {
  count_run();
  if (lead_ != 0) --lead_;
}

void Gain::note_run_by_team(std::uint64_t iterations, bool is_first_thread) {
  if (iterations < least_beside_host_loop_) return;
  const std::uint64_t least = least_in_team_;
  if (is_first_thread) count_run();
  // A much shorter run would say little of that length.
  if (least == least_proven_ || 2 * iterations < least) return;
  if (is_first_thread && is_unbeaten_.exchange(true)) return least_proven_.store(least);
  const double share = static_cast<double>(iterations + 1) / static_cast<double>(least);
  trial = Trial{this, launch_seconds + share * kernel_seconds_};
}

void Gain::end_any_trial() {
  if (!trial) return;
  const auto [gain, kernel_seconds, stopwatch] = *std::exchange(trial, std::nullopt);
  gain->judge(stopwatch.seconds(), kernel_seconds);
}

/// Any thread can lose a trial, since as written one may have most of the work. The next run finds it won.
void Gain::judge(double seconds, double kernel_seconds) {
  if (seconds <= kernel_seconds || !is_unbeaten_.exchange(false)) return;
  seconds_lost_ += seconds - kernel_seconds;
  if (seconds_lost_ < bearable_loss_seconds) return;
  trials_lost_ += seconds > clear_loss * kernel_seconds ? most_trials : 1;
  if (trials_lost_ < most_trials) return;
  least_in_team_ = least_proven_.load();
  is_uneven_ = false;
}

}  // namespace ferry::runtime::openmp
