#include "runtime/offload/offload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/float_environment.hpp"
#include "base/settings.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/entry.hpp"
#include "base/threads/per_process.hpp"
#include "ferry/extents.hpp"
#include "ferry/offload.hpp"
#include "interface/strict.hpp"
#include "runtime/kernels/device.hpp"
#include "runtime/kernels/native.hpp"
#include "runtime/launch/devices.hpp"
#include "runtime/launch/log.hpp"
#include "runtime/launch/races.hpp"

namespace ferry {
namespace runtime {
namespace {

struct Refusal {
  std::string place;
  std::string reason;
};

class Refusals {
 public:
  bool is_new(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    return said_.insert(message).second;
  }
  void remember(detail::Body body, const Refusal& refusal) {
    const std::scoped_lock lock(mutex_);
    by_body_[body] = refusal;
  }
  std::optional<Refusal> find(detail::Body body) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_body_.find(body);
    return found != by_body_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::set<std::string> said_;
  std::map<detail::Body, Refusal> by_body_;
};

/// The latest launch that returned before its device had finished.
struct Queued {
  std::mutex mutex;
  std::function<double()> finish;
};
constinit std::atomic<bool> has_queued = false;

void report(const Refusal& refusal) {
  const Options options = with_environment({});
  if (abi::is_strict()) {
    throw Error(Cause::code, fmt::format("{}: this loop cannot be offloaded, and FERRY_STRICT is set: {}",
                                         refusal.place, refusal.reason));
  }
  if (wants_summary()) add_host_loop_to_summary(refusal.place, refusal.reason);
  if (options.device.kind == DeviceName::automatic && !options.verbose) return;
  if (per_process<Refusals>().is_new(refusal.place))
    fmt::print(stderr, "ferry: {}: this loop runs on host threads: {}\n", refusal.place, refusal.reason);
}

bool is_missing(DeviceName device) {
  return device.kind == DeviceName::gpu && std::ranges::none_of(devices(), [&](const DeviceInfo& known) {
           return known.available && known.device.kind == DeviceName::gpu &&
                  (device.index == DeviceName::own || known.device.index == device.index);
         });
}

Offloaded run_inside(const detail::Loop& loop, std::size_t first, DeviceName device, const char* place,
                     unsigned stands_for) {
  const HeldTraps held;
  const Stopwatch stopwatch;
  const auto [options, is_summarised, checks_races] = settings_for_launch({device});
  const auto given_place = [place] { return std::string(place != nullptr ? place : ""); };
  if (report_known_refusal(loop, options.device, given_place)) return {first};
  const bool is_logged = options.verbose || is_summarised;
  if (checks_races && first == 0) refuse_if_racing(loop);
  LaunchResult result = device_named(options.device)
                            .run({.loop = loop,
                                  .items = {first, loop.count},
                                  .threads = options.threads,
                                  .may_queue = !is_logged,
                                  .wants_line = is_logged && place == nullptr,
                                  .stands_for = stands_for});
  if (place != nullptr && (is_logged || result.refusal)) result.line = place;
  if (result.refusal) {
    report_refusal(loop, options.device, *result.refusal,
                   !result.line.empty() ? result.line : describe_loop(loop));
    return {result.done};
  }
  note_if_queued(std::move(result.finish));
  if (is_logged) {
    if (result.report.reason.empty()) result.report.reason = "asked for";
    result.report.items = loop.count - first;
    result.report.total_seconds = stopwatch.seconds();
    if (options.verbose) log_launch(result);
    if (is_summarised) add_to_summary(loop, result);
  }
  return {loop.count, result.report.device, result.report.lanes, result.report.kernel_seconds,
          result.rounds_as_native};
}

}  // namespace

bool report_known_refusal(const detail::Loop& loop, DeviceName device,
                          const std::function<std::string()>& find_place) {
  if (device.kind != DeviceName::gpu && device.kind != DeviceName::emulated) return false;
  std::optional<Refusal> known = per_process<Refusals>().find(loop.body);
  if (device.kind == DeviceName::gpu && !rounds_to_nearest())
    known = {"a loop", "a GPU always rounds to nearest, and this thread does not"};
  if (!known) return false;
  if (std::string place = find_place(); !place.empty()) known->place = std::move(place);
  report(*known);
  return true;
}

void report_refusal(const detail::Loop& loop, DeviceName device, const NeedsCpu& failure,
                    const std::string& place) {
  if (failure.cause() == Cause::environment && is_missing(device))
    throw Error(failure.cause(), failure.what());
  const Refusal refusal{place, failure.what()};
  if (failure.cause() == Cause::code) per_process<Refusals>().remember(loop.body, refusal);
  report(refusal);
}

Offloaded offload_from(const detail::Loop& loop, std::size_t first, DeviceName device, const char* place,
                       unsigned stands_for) {
  if (first == loop.count) return {first};
  return enter_runtime([&] { return run_inside(loop, first, device, place, stands_for); });
}

void note_if_queued(std::function<double()> finish) {
  if (!finish) return;
  Queued& queued = per_process<Queued>();
  const std::scoped_lock lock(queued.mutex);
  queued.finish.swap(finish);
  has_queued = true;
}

void await_offloaded() {
  // A signal's handler may read a clock.
  if (!has_queued || is_inside_runtime() || !can_enter_runtime()) return;
  enter_runtime([] {
    Queued& queued = per_process<Queued>();
    const std::scoped_lock lock(queued.mutex);
    has_queued = false;
    if (const std::function<double()> finish = std::exchange(queued.finish, nullptr)) finish();
  });
}

}  // namespace runtime

std::size_t detail::offload(const Loop& loop, const char* place) {
  check_count(loop.count);
  if (!ferry_inside_item()) return runtime::offload_from(loop, 0, {}, place).done;
  runtime::run_natively(loop, 0, loop.count);
  return loop.count;
}

void detail::stay_on_host(const char* place, const char* reason) {
  if (!ferry_inside_item()) runtime::enter_runtime([&] { runtime::report({place, reason}); });
}

}  // namespace ferry
