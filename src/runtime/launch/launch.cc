// Where every loop of the public headers arrives.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/float_environment.hpp"
#include "base/settings.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/entry.hpp"
#include "base/threads/per_thread.hpp"
#include "ferry/team.hpp"
#include "runtime/kernels/device.hpp"
#include "runtime/kernels/native.hpp"
#include "runtime/kernels/precompiled.hpp"
#include "runtime/launch/devices.hpp"
#include "runtime/launch/log.hpp"
#include "runtime/launch/races.hpp"

namespace ferry {
namespace {

struct Latest {
  Report report;
  std::function<double()> finish;  // if the device may still be at work
};

thread_local detail::Team* current_team = nullptr;

Latest& latest() { return runtime::per_thread<Latest, Latest>(); }

/// Returns what launch_for_sum does.
std::size_t run_inside(const detail::Loop& loop, std::size_t first, std::size_t end, const Options& given,
                       detail::Number summed) {
  const runtime::HeldTraps held;
  const runtime::Stopwatch stopwatch;
  const Options options = runtime::with_environment({given.device, given.threads, given.verbose});
  if (first == end) {
    latest() = {{.device = options.device}};
    return loop.count;
  }
  const runtime::AsPrecompiled adapted(loop);
  const bool is_summarised = runtime::wants_summary();
  runtime::check_races_if_asked(loop);
  runtime::LaunchResult result =
      runtime::device_named(options.device)
          .run({.loop = adapted.loop,
                .items = {first, end},
                .threads = options.threads,
                .summed = adapted.loop.body == loop.body ? summed : detail::Number::other,
                .may_queue = !options.verbose && !is_summarised,
                .wants_line = options.verbose || is_summarised});
  if (const auto& refusal = result.refusal) throw Error(refusal->cause(), refusal->what(), refusal->item());
  if (result.report.reason.empty()) result.report.reason = "asked for";
  result.report.items = end - first;
  result.report.total_seconds = stopwatch.seconds();
  if (options.verbose) runtime::log_launch(result);
  if (is_summarised) runtime::add_to_summary(loop, result);
  latest() = {std::move(result.report), std::move(result.finish)};
  return result.left_to_sum != 0 ? result.left_to_sum : loop.count;
}

std::size_t run_and_report(const detail::Loop& loop, std::size_t first, std::size_t end, const Options& given,
                           detail::Number summed) {
  detail::check_count(loop.count);
  return runtime::enter_runtime([&] { return run_inside(loop, first, end, given, summed); });
}

}  // namespace

const Report& last_report() {
  Report& report = latest().report;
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

void detail::launch_part(const Loop& loop, std::size_t first, std::size_t end, const Options& options) {
  run_and_report(loop, first, end, options, Number::other);
}

std::size_t detail::launch_for_sum(const Loop& loop, Number number, DeviceName device, unsigned threads,
                                   bool verbose) {
  if (current_team == nullptr) return run_and_report(loop, 0, loop.count, {device, threads, verbose}, number);
  launch(loop, device, threads, verbose);
  return loop.count;
}

}  // namespace ferry
