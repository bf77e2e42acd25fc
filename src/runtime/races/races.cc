#include "runtime/races/races.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "runtime/gpu/gpu.hpp"
#include "runtime/launch.hpp"
#include "runtime/settings.hpp"

namespace ferry::runtime {
namespace {

thread_local RaceDetector* detector_of_thread = nullptr;
thread_local RaceCheck findings;

void warn_once(const detail::Loop& loop, const std::string& obstacle) {
  static std::mutex mutex;
  static auto& warned = *new std::set<detail::Body>;
  const std::scoped_lock lock(mutex);
  if (warned.insert(loop.body).second)
    fmt::print(stderr, "ferry: a loop was not fully checked for races: {}\n", obstacle);
}

}  // namespace

void trace_thread_into(RaceDetector& detector) { detector_of_thread = &detector; }

void end_traced_round(const RaceDetector& detector, const std::vector<abi::Site>& sites) {
  if (detector.gave_up()) findings.obstacle = "it touches more memory than the check can follow";
  // A race in a round that stopped is a race too, and may be why it stopped.
  if (detector.conflicts().empty()) return;
  const auto locate = [&](const RaceDetector::Access& access) {
    return Race::Access{access.item, access.site < sites.size() ? sites[access.site].line : "",
                        access.writes};
  };
  findings.races.clear();
  for (const RaceDetector::Conflict& conflict : detector.conflicts())
    findings.races.push_back({conflict.address, locate(conflict.earlier), locate(conflict.later)});
}

RaceCheck find_races(const detail::Loop& loop) {
  findings = {};
  Report report;
  Launch launch{.loop = loop, .first = 0, .end = loop.count, .report = report, .rehearsal = true};
  try {
    run_on_gpu(launch, Device::emulated);
  } catch (const Error& error) {
    if (error.cause() == Cause::internal) throw;
    findings.obstacle = error.what();
  }
  return std::move(findings);
}

std::string describe(const Race::Access& access) {
  return fmt::format("{}: item {} {}", access.line.empty() ? "(unknown line)" : access.line, access.item,
                     access.writes ? "writes" : "reads");
}

void check_races_if_asked(const detail::Loop& loop) {
  if (loop.count < 2 || !wants_race_checks()) return;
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

void ferry_device_trace(ferry::abi::Event event, std::uint64_t address, std::uint64_t size,
                        std::uint32_t site) noexcept {
  ferry::runtime::detector_of_thread->record(event, address, size, site);
}
