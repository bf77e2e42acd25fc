// `auto` measures. It times a loop's first items on the CPU, tries the GPU when a hopeful estimate says that
// it would be faster, and from then on compares what each device really took for loops of about that size.
//
// A change of device has a price: the driver's start, a compilation, or moving arrays. It is paid once the
// time lost by not changing has come to as much, so the total is never more than twice the least possible.
#include "runtime/automatic.hpp"

#include <fmt/format.h>

#include <bit>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "runtime/arrays.hpp"
#include "runtime/cpu.hpp"
#include "runtime/float_environment.hpp"
#include "runtime/gpu/columns.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/kernel_choice.hpp"

namespace ferry::runtime {
namespace {

constexpr double trial_seconds = 1e-3;
constexpr double driver_start_seconds = 0.4;
constexpr double compile_seconds = 0.1;
constexpr double launch_seconds = 1.5e-5;
constexpr double bytes_per_second = 25e9;
constexpr unsigned queued_between_timings = 32;

/// The lesser of the last two figures, since one launch may have been disturbed, or have had to warm up.
class Timing {
 public:
  void add(double seconds_per_item) { earlier_ = std::exchange(latest_, seconds_per_item); }
  bool is_known() const { return latest_ != 0; }
  bool is_settled() const { return earlier_ != 0; }
  double per_item() const { return is_settled() ? std::min(earlier_, latest_) : latest_; }

 private:
  double earlier_ = 0;
  double latest_ = 0;
};

/// What is known of one loop, at one size. Threads that run it at once may lose each other's updates, which
/// is harmless.
struct History {
  Timing cpu;
  Timing gpu;  // copies included
  double gpu_when_chosen = 0;
  double lost_seconds = 0;
  unsigned queued = 0;
  bool on_gpu = false;
  bool uses_arrays = false;
};

class Histories {
 public:
  History get(const detail::Loop& loop) {
    const std::scoped_lock lock(mutex_);
    return histories_[key_of(loop)];
  }
  void set(const detail::Loop& loop, const History& history) {
    const std::scoped_lock lock(mutex_);
    histories_[key_of(loop)] = history;
  }
  bool needs_cpu(const detail::Loop& loop) {
    const std::scoped_lock lock(mutex_);
    return refused_.contains(loop.body);
  }
  void refuse(const detail::Loop& loop) {
    const std::scoped_lock lock(mutex_);
    refused_.insert(loop.body);
  }

 private:
  using Key = std::pair<detail::Body, int>;
  static Key key_of(const detail::Loop& loop) { return {loop.body, std::bit_width(loop.count)}; }

  std::mutex mutex_;
  std::map<Key, History> histories_;
  std::set<detail::Body> refused_;
};

Histories& histories() {
  static Histories& all = *new Histories;
  return all;
}

double items_left(const Launch& launch) { return static_cast<double>(launch.end - launch.first); }

/// Returns the seconds for each item.
double run_some_on_cpu(Launch& launch, std::size_t count, History& history) {
  Launch part = launch;
  part.end = launch.first + std::min(count, launch.end - launch.first);
  const double items = items_left(part);
  const double before = launch.report.kernel_seconds;
  run_on_cpu(part);
  launch.first = part.end;
  history.uses_arrays = part.uses_arrays;
  return (launch.report.kernel_seconds - before) / items;
}

void time_first_items(Launch& launch, History& history) {
  double per_item = 0;
  for (std::size_t count = std::size_t{32} * cpu_threads(); launch.first < launch.end; count *= 4) {
    per_item = run_some_on_cpu(launch, count, history);
    if (per_item * static_cast<double>(count) >= trial_seconds) break;
  }
  history.cpu.add(per_item);
}

double expected_gpu_seconds(const Launch& launch, const History& history) {
  if (history.gpu.is_settled()) return history.gpu.per_item() * items_left(launch);
  // What a closure moves is unknown before it runs: suppose one number.
  const std::uint64_t bytes =
      std::max<std::uint64_t>(column_bytes_per_item(launch.loop), history.uses_arrays ? 0 : 8);
  return launch_seconds + static_cast<double>(bytes) / bytes_per_second * items_left(launch);
}

double seconds_to_fetch_arrays() {
  double bytes = 0;
  for (const ArrayHandle& array : all_arrays()) {
    if (array->is_only_on_a_device())
      bytes += static_cast<double>(array->contents().end - array->contents().begin);
  }
  return bytes / bytes_per_second;
}

/// Arrays come back as well as go, and other loops of the program may want them where they are.
bool choose_gpu(const Launch& launch, History& history) {
  const double fetch_seconds = history.uses_arrays ? seconds_to_fetch_arrays() : 0;
  const bool on_gpu = history.on_gpu || fetch_seconds > 0;
  const double saving = history.cpu.per_item() * items_left(launch) - expected_gpu_seconds(launch, history);
  if ((saving > 0) == on_gpu) return on_gpu;

  history.lost_seconds += std::abs(saving);
  const double price = on_gpu ? 4 * fetch_seconds
                              : (has_started_gpu() ? 0 : driver_start_seconds) +
                                    (has_kernel(launch.loop, Device::gpu) ? 0 : compile_seconds);
  if (history.lost_seconds < price) return on_gpu;
  history.lost_seconds = 0;
  return !on_gpu;
}

std::string explain(const History& history, std::size_t items) {
  const double seconds = history.cpu.per_item() * static_cast<double>(items);
  // Writing a number out would take a tenth of such a loop's time.
  if (!history.on_gpu && seconds < launch_seconds) return "a short loop";
  return fmt::format("the CPU needs about {:.2g} s, {} than a GPU with its start and copies", seconds,
                     history.on_gpu ? "more" : "less");
}

void try_gpu(Launch& launch, History& history) {
  const double items = items_left(launch);
  const Stopwatch stopwatch;
  try {
    run_on_gpu(launch, Device::gpu);
  } catch (const NeedsCpu& refusal) {
    histories().refuse(launch.loop);
    history.on_gpu = false;
    launch.report.reason = "the GPU cannot run this loop";
    if (refusal.cause() == Cause::code) fmt::print(stderr, "ferry: using the CPU: {}\n", refusal.what());
    return;
  }
  launch.report.device = Device::gpu;
  launch.report.lanes = 1;
  double seconds = stopwatch.seconds();
  if (launch.finish) {
    // Queued launches go at the pace of the slower side. Asking empties the queue, so it is seldom done.
    if (history.gpu.is_settled() && ++history.queued % queued_between_timings != 0) return;
    seconds = std::max(seconds, launch.finish());
  }
  history.gpu.add(seconds / items);
  if (!history.gpu.is_settled()) return;
  // If the same loop now takes much longer, its work has changed, and the CPU's figure is stale.
  if (history.gpu_when_chosen != 0 && history.gpu.per_item() > 2 * history.gpu_when_chosen) history.cpu = {};
  if (history.gpu_when_chosen == 0 || !history.cpu.is_known())
    history.gpu_when_chosen = history.gpu.per_item();
}

}  // namespace

void run_automatically(Launch& launch) {
  launch.report.device = Device::cpu;
  if (!may_have_gpu() || histories().needs_cpu(launch.loop)) {
    launch.report.reason = may_have_gpu() ? "the GPU cannot run this loop" : "there is no GPU";
    return run_on_cpu(launch);
  }
  if (HeldTraps::of_this_thread() != 0 || !rounds_to_nearest()) {
    launch.report.reason = "a GPU has no floating-point traps or rounding modes";
    return run_on_cpu(launch);
  }
  History history = histories().get(launch.loop);
  if (!history.cpu.is_known()) time_first_items(launch, history);
  history.on_gpu = launch.first < launch.end && choose_gpu(launch, history);
  launch.report.reason = explain(history, launch.loop.count);
  if (history.on_gpu) try_gpu(launch, history);
  if (launch.first < launch.end) history.cpu.add(run_some_on_cpu(launch, launch.end - launch.first, history));
  histories().set(launch.loop, history);
}

}  // namespace ferry::runtime
