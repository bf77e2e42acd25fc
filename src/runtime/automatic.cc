#include "runtime/automatic.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "runtime/cpu.hpp"
#include "runtime/gpu/columns.hpp"
#include "runtime/gpu/gpu.hpp"

namespace ferry::runtime {
namespace {

// Rough figures are enough: near the threshold, either device does about as well.
constexpr double trial_seconds = 1e-3;
constexpr double first_launch_seconds = 0.5;  // the driver's start and a compilation
constexpr double launch_seconds = 3e-4;
constexpr double bytes_per_second = 8e9;

/// What is known of one loop. Threads that run it at once may lose each other's updates, which is harmless.
struct History {
  double cpu_seconds_per_item = 0;
  double gpu_seconds_per_item = 0;  // copies included; 0 until measured
  double forgone_seconds = 0;       // what a warm GPU would have saved so far
  bool has_used_gpu = false;
  bool needs_cpu = false;
};

class Histories {
 public:
  History get(detail::Body body) {
    const std::scoped_lock lock(mutex_);
    return histories_[body];
  }
  void set(detail::Body body, const History& history) {
    const std::scoped_lock lock(mutex_);
    histories_[body] = history;
  }

 private:
  std::mutex mutex_;
  std::map<detail::Body, History> histories_;
};

void run_some_on_cpu(Launch& launch, std::size_t count, History& history) {
  Launch part = launch;
  part.end = launch.first + std::min(count, launch.end - launch.first);
  const double before = launch.report.kernel_seconds;
  run_on_cpu(part);
  history.cpu_seconds_per_item =
      (launch.report.kernel_seconds - before) / static_cast<double>(part.end - launch.first);
  launch.first = part.end;
}

void time_first_items(Launch& launch, History& history) {
  for (std::size_t count = 32 * cpu_threads(); launch.first < launch.end; count *= 4) {
    run_some_on_cpu(launch, count, history);
    if (history.cpu_seconds_per_item * static_cast<double>(count) >= trial_seconds) break;
  }
}

double expected_gpu_seconds(const Launch& launch, const History& history) {
  const auto bytes = static_cast<double>(column_bytes_per_item(launch.loop));
  // A closure's data is unknown before it runs: suppose a number in and a number out.
  const double per_item = history.gpu_seconds_per_item != 0 ? history.gpu_seconds_per_item
                                                            : std::max(bytes, 16.0) / bytes_per_second;
  return launch_seconds + per_item * static_cast<double>(launch.end - launch.first);
}

void try_gpu(Launch& launch, History& history) {
  const auto items = static_cast<double>(launch.end - launch.first);
  const Stopwatch stopwatch;
  try {
    run_on_gpu(launch, Device::gpu);
    launch.report.device = Device::gpu;
    launch.report.lanes = 1;
    launch.report.note.clear();
    if (history.has_used_gpu && launch.report.compilations == 0)
      history.gpu_seconds_per_item = stopwatch.seconds() / items;
    history.has_used_gpu = true;
  } catch (const NeedsCpu& refusal) {
    history.needs_cpu = true;
    launch.report.reason = "the GPU cannot run this loop";
    if (refusal.cause() == Cause::code) fmt::print(stderr, "ferry: using the CPU: {}\n", refusal.what());
  }
}

}  // namespace

void run_automatically(Launch& launch) {
  launch.report.device = Device::cpu;
  if (!may_have_gpu()) {
    launch.report.reason = "there is no GPU";
    return run_on_cpu(launch);
  }
  static Histories& histories = *new Histories;
  History history = histories.get(launch.loop.body);
  if (history.cpu_seconds_per_item == 0) time_first_items(launch, history);

  const double on_cpu = history.cpu_seconds_per_item * static_cast<double>(launch.end - launch.first);
  const double saving = on_cpu - expected_gpu_seconds(launch, history);
  history.forgone_seconds += std::max(saving, 0.0);
  const bool worth_it =
      saving > 0 && (history.has_used_gpu || history.forgone_seconds > first_launch_seconds);
  launch.report.reason =
      history.needs_cpu ? "the GPU cannot run this loop"
                        : fmt::format("the CPU needs about {:.2g} s, {} than a GPU with its start and copies",
                                      on_cpu, worth_it ? "more" : "less");
  if (worth_it && !history.needs_cpu) try_gpu(launch, history);
  if (launch.first < launch.end) run_some_on_cpu(launch, launch.end - launch.first, history);
  histories.set(launch.loop.body, history);
}

}  // namespace ferry::runtime
