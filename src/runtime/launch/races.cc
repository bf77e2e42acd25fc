#include "runtime/launch/races.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "base/threads/entry.hpp"
#include "runtime/gpu/device/gpu_device.hpp"
#include "runtime/kernels/on_device.hpp"
#include "runtime/launch/devices.hpp"
#include "runtime/races/detector.hpp"

namespace ferry::runtime {
namespace {

class RaceTracer final : public Tracer {
 public:
  void begin_round(abi::Interval stack) override { detector_.emplace().ignore(stack); }
  void record(abi::Event event, std::uint64_t address, std::uint64_t size, std::uint32_t site) override {
    detector_->record(event, address, size, site);
  }

  void end_round(const std::vector<abi::Site>& sites) override {
    if (detector_->gave_up()) findings.obstacle = "it touches more memory than the check can follow";
    // A race in a round that stopped is a race too, and may be why it stopped.
    if (detector_->conflicts().empty()) return;
    const auto locate = [&](const RaceDetector::Access& access) {
      return Race::Access{access.item, access.site < sites.size() ? sites[access.site].line : "",
                          access.writes};
    };
    findings.races.clear();
    for (const RaceDetector::Conflict& conflict : detector_->conflicts())
      findings.races.push_back({conflict.address, locate(conflict.earlier), locate(conflict.later)});
  }

  RaceCheck findings;

 private:
  std::optional<RaceDetector> detector_;
};

void warn_once(const detail::Loop& loop, const std::string& obstacle) {
  static std::mutex mutex;
  static auto& warned = *new std::set<detail::Body>;
  const std::scoped_lock lock(mutex);
  if (warned.insert(loop.body).second)
    fmt::print(stderr, "ferry: a loop was not fully checked for races: {}\n", obstacle);
}

}  // namespace

RaceCheck find_races(const detail::Loop& loop) {
  RaceTracer tracer;
  try {
    enter_runtime([&] { emulated_device().rehearse(loop, tracer); });
  } catch (const Error& error) {
    if (error.cause() == Cause::internal) throw;
    tracer.findings.obstacle = error.what();
  }
  return std::move(tracer.findings);
}

std::string describe(const Race::Access& access) {
  return fmt::format("{}: item {} {}", access.line.empty() ? "(unknown line)" : access.line, access.item,
                     access.writes ? "writes" : "reads");
}

void refuse_if_racing(const detail::Loop& loop) {
  if (loop.count < 2) return;
  if (has_columns_on_device(loop)) return warn_once(loop, "another library has its arrays on a GPU");
  const RaceCheck check = find_races(loop);
  if (check.races.empty()) {
    if (!check.obstacle.empty()) warn_once(loop, check.obstacle);
    return;
  }
  std::string message = "this loop's items race, so it was not run\n";
  for (const Race& race : check.races) {
    message +=
        fmt::format("  {} {:#x}, and\n  {} it\n", describe(race.earlier), race.address, describe(race.later));
  }
  throw Error(Cause::code, message + "  " + race_remedy, check.races.front().later.item);
}

}  // namespace ferry::runtime
