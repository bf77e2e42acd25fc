// Where every loop of the public headers arrives.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/float_environment.hpp"
#include "base/settings.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/entry.hpp"
#include "base/threads/per_thread.hpp"
#include "ferry/detail/passes.hpp"
#include "ferry/team.hpp"
#include "runtime/kernels/device.hpp"
#include "runtime/kernels/native.hpp"
#include "runtime/kernels/precompiled.hpp"
#include "runtime/launch/detour.hpp"
#include "runtime/launch/devices.hpp"
#include "runtime/launch/log.hpp"
#include "runtime/launch/races.hpp"
#include "runtime/memory/block.hpp"
#include "runtime/memory/driver_facts.hpp"

namespace ferry {
namespace {

/// A launch, or all the passes of one algorithm.
struct Latest {
  Report report;
  std::vector<std::function<double()>> finishes;  // of kernels that the device may still be running
  unsigned open_passes = 0;
  bool has_passes = false;
  bool was_on_cpu = false;

  void note(Report next, std::function<double()> finish) {
    was_on_cpu = next.device.kind == Device::cpu;
    if (finish) next.kernel_seconds = 0;
    if (std::exchange(has_passes, open_passes != 0)) {
      add_pass(std::move(next));
    } else {
      report = std::move(next);
      finishes.clear();
    }
    if (finish) finishes.push_back(std::move(finish));
  }

  /// The first pass gives the items and lanes.
  void add_pass(Report pass) {
    if (report.device.kind == Device::cpu && pass.device.kind != Device::cpu) {
      report.device = pass.device;
      report.reason = std::move(pass.reason);
    }
    if (report.note.empty()) report.note = std::move(pass.note);
    report.rounds = std::max(report.rounds, pass.rounds);
    report.compilations += pass.compilations;
    report.bytes_to_device += pass.bytes_to_device;
    report.bytes_from_device += pass.bytes_from_device;
    report.compile_seconds += pass.compile_seconds;
    report.kernel_seconds += pass.kernel_seconds;
    report.total_seconds += pass.total_seconds;
  }
};

thread_local detail::Team* current_team = nullptr;

Latest& latest() { return runtime::per_thread<Latest, Latest>(); }

/// Returns false if it has done nothing, since a sequence with no loop, or a stream, could not run.
bool run_inside(const detail::Loop& loop, std::size_t first, std::size_t end, const Options& given,
                const detail::Sequence* sequence, bool needs_no_kernel = false,
                const detail::Stream* stream = nullptr) {
  const runtime::HeldTraps held;
  const runtime::Stopwatch stopwatch;
  const auto [options, is_summarised, checks_races] =
      runtime::settings_for_launch({given.device, given.threads, given.verbose});
  if (first == end) {
    if (latest().open_passes == 0) latest().note({.device = options.device}, nullptr);
    return true;
  }
  // These would use the column's memory.
  if (stream != nullptr && (runtime::is_precompiled(loop.body) || checks_races)) return false;
  const runtime::AsPrecompiled adapted(loop);
  detail::Sequence steps = sequence != nullptr ? *sequence : detail::Sequence();
  if (adapted.loop.body != loop.body) steps.follow = nullptr;  // it has no columns
  if (checks_races && !needs_no_kernel) runtime::refuse_if_racing(loop);
  const runtime::LaunchRequest request{.loop = adapted.loop,
                                       .items = {first, end},
                                       .threads = options.threads,
                                       .sequence = sequence != nullptr ? &steps : nullptr,
                                       .may_queue = !options.verbose && !is_summarised,
                                       .wants_line = options.verbose || is_summarised,
                                       .needs_no_kernel = needs_no_kernel,
                                       .stream = stream};
  runtime::LaunchResult result = runtime::detour != nullptr
                                     ? runtime::detour(options.device, request)
                                     : runtime::device_named(options.device).run(request);
  if (loop.body == nullptr && result.items_replaced == 0) return false;
  if (const auto& refusal = result.refusal) throw Error(refusal->cause(), refusal->what(), refusal->item());
  if (result.report.reason.empty()) result.report.reason = "asked for";
  if (result.items_replaced == 0) result.report.items = end - first;
  result.report.total_seconds = stopwatch.seconds();
  if (options.verbose) runtime::log_launch(result);
  if (is_summarised) runtime::add_to_summary(loop, result);
  latest().note(std::move(result.report), std::move(result.finish));
  return true;
}

void run_and_report(const detail::Loop& loop, std::size_t first, std::size_t end, const Options& given,
                    const detail::Sequence* sequence) {
  detail::check_count(loop.count);
  runtime::enter_runtime([&] { run_inside(loop, first, end, given, sequence); });
}

bool is_on_a_gpu(const void* data) {
  const runtime::Block* block = data != nullptr ? runtime::block_at(runtime::address_of(data)) : nullptr;
  return block != nullptr && block->is_resident && block->pins == 0;
}

}  // namespace

const Report& last_report() {
  Report& report = latest().report;
  for (const std::function<double()>& finish : std::exchange(latest().finishes, {})) {
    const runtime::Stopwatch stopwatch;
    try {
      report.kernel_seconds += runtime::enter_runtime(finish);
    } catch (const Error& error) {
      report.note = error.what();  // the next launch or view throws it
    }
    report.total_seconds = std::max(report.total_seconds + stopwatch.seconds(), report.kernel_seconds);
  }
  return report;
}

void detail::launch(const Loop& loop, DeviceName device, unsigned threads, bool verbose) {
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

bool detail::has_team() noexcept { return current_team != nullptr; }

void detail::begin_passes() noexcept { ++latest().open_passes; }

void detail::end_passes() noexcept {
  if (--latest().open_passes == 0) latest().has_passes = false;
}

bool detail::was_last_pass_on_cpu() noexcept { return latest().was_on_cpu; }

void detail::share_pass(const Loop& loop, unsigned threads, bool verbose) {
  runtime::enter_runtime(
      [&] { run_inside(loop, 0, loop.count, {Device::cpu, threads, verbose}, nullptr, true); });
}

bool detail::stream_pass(const Loop& loop, const Stream& stream, unsigned threads, bool verbose) {
  return runtime::enter_runtime([&] {
    return run_inside(loop, 0, loop.count, {Device::cpu, threads, verbose}, nullptr, false, &stream);
  });
}

void detail::launch_part(const Loop& loop, std::size_t first, std::size_t end, const Options& options) {
  run_and_report(loop, first, end, options, nullptr);
}

void detail::launch_sequence(const Loop& loop, const Sequence& sequence, DeviceName device, unsigned threads,
                             bool verbose) {
  if (current_team != nullptr) return launch(loop, device, threads, verbose);
  run_and_report(loop, 0, loop.count, {device, threads, verbose}, &sequence);
}

namespace detail {

enum class Number;

/// Objects of format 1 call this, and add up as many numbers as it says are left in the column.
std::size_t launch_for_sum(const Loop& loop, Number /*number*/, DeviceName device, unsigned threads,
                           bool verbose) {
  launch(loop, device, threads, verbose);
  return loop.count;
}

}  // namespace detail

bool detail::try_sequence(const Sequence& sequence, const void* data, DeviceName device, bool verbose) {
  return runtime::enter_runtime([&] {
    device = runtime::with_environment({device}).device;
    const bool has_usual_floats = runtime::HeldTraps::of_this_thread() == 0 && runtime::rounds_to_nearest();
    if (device.kind == DeviceName::automatic && runtime::may_have_gpu() && has_usual_floats &&
        is_on_a_gpu(data))
      device = DeviceName::gpu;
    return (device.kind == DeviceName::gpu || device.kind == DeviceName::emulated) &&
           run_inside({1, nullptr, nullptr}, 0, 1, {device, 0, verbose}, &sequence, true);
  });
}

}  // namespace ferry
