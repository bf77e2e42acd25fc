#include "runtime/openmp/gain.hpp"

#include <optional>
#include <random>
#include <utility>

#include "base/stopwatch.hpp"
#include "runtime/memory/residency.hpp"
#include "runtime/openmp/launch.hpp"

namespace ferry::runtime::openmp {
namespace {

namespace trait = abi::openmp::trait;

constexpr double worth_meeting_seconds = 50e-6;
constexpr double worth_team_seconds = 2e-6;
constexpr double launch_seconds = 4e-6;  // beside the kernel's
constexpr unsigned least_lead_of_brief = 8;
constexpr double worth_moving_seconds = 1e-3;   // to a GPU, between loops on the host
constexpr std::uint64_t groups_to_balance = 2;  // for each thread
constexpr unsigned most_trials = 2;
constexpr double clear_loss = 4;
constexpr double bearable_loss_seconds = 300e-6;  // since a brief trial may meet cold caches

struct Trial {
  Gain* gain;
  double kernel_seconds;
  Stopwatch stopwatch;
};
thread_local constinit std::optional<Trial> trial;

}  // namespace

void Gain::note_launch(const abi::openmp::Loop& loop, const Circumstances& launch, const Offloaded& ran) {
  const bool is_on_cpu = ran.device.kind == DeviceName::cpu;
  const bool is_short = ran.kernel_seconds < worth_meeting_seconds;
  if ((!is_on_cpu || !is_short) && launch.iterations < least_not_brief_)
    least_not_brief_ = lead_of_brief_ = 0;
  // Every launch must give the same bits, and threads would group a reduction's terms otherwise.
  if (!is_on_cpu || !ran.rounds_as_native || loop.fold != nullptr) return;
  if (!has_run_) return has_run_.store(true);  // its caches were cold
  if (is_short && !loop.has_any(trait::among_teams)) note_length(loop, launch, ran.kernel_seconds);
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
  if (is_in_doubt) doubt(least_iterations_, launch, ran.kernel_seconds);
}

void Gain::note_length(const abi::openmp::Loop& loop, const Circumstances& launch, double seconds) {
  if (has_resident_blocks()) return;
  if (!launch.has_team && seconds < worth_team_seconds) {
    // Only a light loop's time is bound by its length.
    if (loop.has_any(trait::is_light) && !is_tiny(launch.iterations)) least_not_tiny_ = launch.iterations + 1;
    return note_tiny_run();
  }
  // `auto` needs its samples, which only a region that can run alone gives.
  const bool may_give_way = !launch.has_team || least_not_brief_ != 0 || is_for_cpu();
  if (!may_give_way || trials_lost_ >= most_trials || is_brief(launch.iterations)) return;
  if (least_not_brief_ != 0 || ++lead_of_brief_ >= least_lead_of_brief)
    doubt(least_not_brief_, launch, seconds);
}

void Gain::note_tiny_run() {
  if (const unsigned lead = lead_of_brief_; lead != 0)
    lead_of_brief_.store(lead - 1, std::memory_order_relaxed);
}

void Gain::doubt(std::atomic<std::uint64_t>& least, const Circumstances& launch, double seconds) {
  least = launch.iterations + 1;
  kernel_pace_ = seconds / static_cast<double>(launch.iterations);
}

/// A loop on the host would take its data back from a GPU.
bool Gain::is_brief(std::uint64_t iterations) const {
  return iterations < least_not_brief_ && !has_resident_blocks();
}

bool Gain::is_tiny(std::uint64_t iterations) const {
  return iterations < least_not_tiny_ && !has_resident_blocks();
}

void Gain::begin_trial(std::uint64_t iterations) {
  if (const double pace = kernel_pace_; pace != 0)
    trial = Trial{this, launch_seconds + pace * static_cast<double>(iterations)};
}

void Gain::end_any_trial() {
  if (!trial) return;
  const auto [gain, kernel_seconds, stopwatch] = *std::exchange(trial, std::nullopt);
  const double seconds = stopwatch.seconds();
  if (seconds <= kernel_seconds) return gain->kernel_pace_.store(0);
  if ((gain->seconds_lost_ += seconds - kernel_seconds) < bearable_loss_seconds) return;
  if (seconds > clear_loss * kernel_seconds) gain->trials_lost_ = most_trials;
  if (++gain->trials_lost_ < most_trials) return;
  gain->least_iterations_ = 0;
  gain->least_not_brief_ = 0;
  gain->kernel_pace_ = 0;
  gain->wants_team_ = false;
}

bool is_sample_due() {
  // At random, since every n-th region could always be the same one.
  thread_local std::minstd_rand random;
  return random() % regions_for_sample == 0;
}

}  // namespace ferry::runtime::openmp
