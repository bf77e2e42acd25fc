#include "runtime/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "ferry/team.hpp"
#include "runtime/automatic.hpp"
#include "runtime/cpu.hpp"
#include "runtime/entry.hpp"
#include "runtime/float_environment.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/gpu/own_gpu.hpp"
#include "runtime/native.hpp"
#include "runtime/per_thread.hpp"
#include "runtime/precompiled.hpp"
#include "runtime/races/races.hpp"
#include "runtime/settings.hpp"

namespace ferry {
namespace {

struct Latest {
  Report report;
  std::function<double()> finish;  // if the device may still be at work
  bool was_wanted = false;
};

thread_local detail::Team* current_team = nullptr;

Latest& latest() { return runtime::per_thread<Latest, Latest>(); }

std::string bytes(std::size_t count) {
  return count < 1000000 ? fmt::format("{:.1f} kB", count / 1e3) : fmt::format("{:.1f} MB", count / 1e6);
}

void log(const Report& report) {
  std::string line = fmt::format("ferry: {} item{} on {} ({}): ", report.items, report.items == 1 ? "" : "s",
                                 report.device.name(), report.reason);
  if (report.device.kind == Device::cpu) {
    line += fmt::format("{} lane{}", report.lanes, report.lanes == 1 ? "" : "s");
  } else {
    line += fmt::format("{} round{}, {} up, {} down", report.rounds, report.rounds == 1 ? "" : "s",
                        bytes(report.bytes_to_device), bytes(report.bytes_from_device));
  }
  line += report.compilations == 0
              ? ", cache hit"
              : fmt::format(", {} compilation{} in {:.0f} ms", report.compilations,
                            report.compilations == 1 ? "" : "s", 1e3 * report.compile_seconds);
  line += fmt::format(", kernel {:.3f} ms, total {:.3f} ms\n", 1e3 * report.kernel_seconds,
                      1e3 * report.total_seconds);
  if (!report.note.empty()) line += fmt::format("ferry: note: {}\n", report.note);
  std::fputs(line.c_str(), stderr);
}

void run_on(runtime::Launch& launch, Device device) {
  if (device.kind == Device::automatic) return runtime::run_automatically(launch);
  launch.report.device = device;
  launch.report.reason = "asked for";
  if (device.kind == Device::cpu) return runtime::run_on_cpu(launch);
  if (device.kind == Device::gpu && !runtime::rounds_to_nearest()) {
    throw Error(Cause::usage,
                "a GPU always rounds to nearest, and this thread does not; call fesetround(FE_TONEAREST) "
                "before the loop, or run it on the CPU");
  }
  try {
    runtime::run_on_gpu(launch, device);
  } catch (const runtime::NeedsCpu& refusal) {
    throw Error(refusal.cause(), refusal.what(), refusal.item());
  }
}

/// Returns what launch_for_sum does.
std::size_t run_inside(const detail::Loop& loop, std::size_t first, std::size_t end, const Options& given,
                       detail::Number summed) {
  const runtime::HeldTraps held;
  const runtime::Stopwatch stopwatch;
  const Options options = runtime::with_environment({given.device, given.threads, given.verbose});
  Report report{.device = options.device, .items = end - first};
  std::function<double()> finish;
  std::size_t left_to_sum = loop.count;
  if (first != end) {
    const runtime::AsPrecompiled adapted(loop);
    runtime::Launch launch{adapted.loop, first, end, options.threads, report};
    // Whoever wanted one report will probably want the next.
    launch.may_return_early = !std::exchange(latest().was_wanted, false) && !options.verbose;
    if (adapted.loop.body == loop.body) launch.summed = summed;
    runtime::check_races_if_asked(loop);
    run_on(launch, options.device);
    report.device = runtime::numbered(report.device);
    report.total_seconds = stopwatch.seconds();
    if (options.verbose) log(report);
    finish = std::move(launch.finish);
    if (launch.left_to_sum != 0) left_to_sum = launch.left_to_sum;
  }
  latest().report = std::move(report);
  latest().finish = std::move(finish);
  return left_to_sum;
}

std::size_t run_and_report(const detail::Loop& loop, std::size_t first, std::size_t end, const Options& given,
                           detail::Number summed) {
  detail::check_count(loop.count);
  return runtime::enter_runtime([&] { return run_inside(loop, first, end, given, summed); });
}

}  // namespace

const Report& last_report() {
  Report& report = latest().report;
  latest().was_wanted = true;
  if (const std::function<double()> finish = std::exchange(latest().finish, nullptr)) {
    const runtime::Stopwatch stopwatch;
    try {
      report.kernel_seconds = runtime::enter_runtime(finish);
    } catch (const Error& error) {
      report.note = error.what();  // the next launch or view throws it
    }
    report.total_seconds = std::max(report.total_seconds + stopwatch.seconds(), report.kernel_seconds);
  }
  return report;
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all{{Device::cpu, true, runtime::enter_runtime(runtime::describe_cpu)}};
  for (DeviceInfo& gpu : runtime::enter_runtime(runtime::list_gpus)) all.push_back(std::move(gpu));
  all.push_back({Device::emulated, true, "the GPU's code path, run on the CPU, for testing"});
  return all;
}

void detail::launch(const Loop& loop, Device device, unsigned threads, bool verbose) {
  check_count(loop.count);
  if (ferry_inside_item()) return runtime::run_natively(loop, 0, loop.count);
  if (current_team != nullptr &&
      std::any_of(loop.columns, loop.columns + loop.column_count, std::mem_fn(&Column::is_written))) {
    return current_team->launch(loop, {device, threads, verbose});
  }
  launch_part(loop, 0, loop.count, {device, threads, verbose});
}

void detail::refuse_count(std::size_t count) {
  const auto as_signed = static_cast<std::ptrdiff_t>(count);
  throw Error(Cause::usage, as_signed < 0 ? fmt::format("a loop cannot have {} items", as_signed)
                                          : fmt::format("{} items are more than the limit of 2^56", count));
}

detail::Team* detail::exchange_team(Team* team) noexcept { return std::exchange(current_team, team); }

void detail::launch_part(const Loop& loop, std::size_t first, std::size_t end, const Options& options) {
  run_and_report(loop, first, end, options, Number::other);
}

std::size_t detail::launch_for_sum(const Loop& loop, Number number, Device device, unsigned threads,
                                   bool verbose) {
  if (current_team == nullptr) return run_and_report(loop, 0, loop.count, {device, threads, verbose}, number);
  launch(loop, device, threads, verbose);
  return loop.count;
}

}  // namespace ferry
