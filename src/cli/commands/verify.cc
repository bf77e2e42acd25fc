#include <algorithm>

#include "base/settings.hpp"
#include "cli/commands/difference.hpp"
#include "cli/job/job.hpp"
#include "cli/job/request.hpp"
#include "cli/table/output_file.hpp"
#include "cli/table/value.hpp"
#include "ferry/report.hpp"
#include "runtime/launch/races.hpp"

namespace ferry::cli {
namespace {

/// One device's record against native code.
class Trial {
 public:
  explicit Trial(Device device) : device_(device) {}

  bool is_emulated() const { return device_.kind == Device::emulated; }
  bool passed() const { return failure_.empty() && disagreements_ == 0; }

  void run(const Job& job, const Batch& batch, const Rows& native, const Request& request) {
    if (!failure_.empty()) return;
    try {
      tally(job, batch, native, job.launch(batch, device_), request);
    } catch (const Error& error) {
      if (error.cause() != Cause::code) throw;
      failure_ = error.what();
    }
  }

  std::string verdict(const Job& job, std::uint64_t rows) const {
    const std::string name = device_.name();
    if (!failure_.empty())
      return fmt::format("{}: failed where {} did not: {}\n", name, job.is_lua() ? "LuaJIT" : "native code",
                         failure_);
    if (worst_row_.empty()) return fmt::format("{}: agrees exactly on {}\n", name, counted(rows, "row"));
    const std::string outcome = passed() ? "agrees on" : fmt::format("DISAGREES on {} of", disagreements_);
    return fmt::format("{}: {} {}; the largest difference is {:.2g} (relative {:.2g})\n  {}\n", name, outcome,
                       counted(rows, "row"), static_cast<double>(worst_.absolute),
                       static_cast<double>(worst_.relative), worst_row_);
  }

 private:
  void tally(const Job& job, const Batch& batch, const Rows& native, const Rows& results,
             const Request& request) {
    for (std::size_t row = 0; row < batch.count; ++row) {
      bool disagrees = false;
      for (const Slot& slot : job.results()) {
        const std::byte* wanted = native.element(slot.array, row);
        const std::byte* got = results.element(slot.array, row);
        const Difference difference = compare(slot.field, wanted, got, request);
        disagrees = disagrees || difference.beyond_tolerance;
        if (!difference.exceeds(worst_)) continue;
        worst_ = difference;
        worst_row_ = fmt::format("at {}: {} is {}, and {} {}", job.inputs().describe(batch.arguments, row),
                                 slot.heading, value_text(slot.field, got),
                                 job.is_lua() ? "in LuaJIT" : "natively", value_text(slot.field, wanted));
      }
      disagreements_ += disagrees ? 1 : 0;
    }
  }

  Device device_;
  std::string failure_;
  std::uint64_t disagreements_ = 0;
  Difference worst_;
  std::string worst_row_;
};

/// Whether rows share memory without synchronising.
class RaceTrial {
 public:
  bool passed() const { return races_.empty(); }

  void run(const Job& job, const Batch& batch) {
    if (!passed()) return;
    runtime::RaceCheck check;
    job.inspect(batch, [&](const detail::Loop& loop) { check = runtime::find_races(loop); });
    if (obstacle_.empty()) obstacle_ = check.obstacle.substr(0, check.obstacle.find('\n'));
    const auto row_of = [&](const runtime::Race::Access& access) {
      return job.inputs().describe(batch.arguments, access.item);
    };
    for (const runtime::Race& race : check.races) {
      races_ += fmt::format("  {} {:#x}, at {}, and\n  {} it, at {}\n", describe(race.earlier), race.address,
                            row_of(race.earlier), describe(race.later), row_of(race.later));
    }
  }

  std::string verdict() const {
    if (!passed()) {
      return fmt::format("races: FOUND between rows that can run at once\n{}  {}\n", races_,
                         runtime::race_remedy);
    }
    return obstacle_.empty() ? "races: none found\n"
                             : fmt::format("races: not fully checked: {}\n", obstacle_);
  }

 private:
  std::string races_;
  std::string obstacle_;
};

std::vector<Trial> plan_trials(Device named) {
  if (named.kind != Device::automatic) return {Trial(named)};
  std::vector<Trial> trials;
  for (const DeviceInfo& info : devices()) {
    if (info.available) {
      trials.emplace_back(info.device);
    } else {
      say(fmt::format("{} is left out: {}", info.device.name(), info.description));
    }
  }
  return trials;
}

}  // namespace

int run_verify(const Request& request) {
  std::vector<Trial> trials = plan_trials(runtime::with_environment(request.options).device);
  std::optional<RaceTrial> races;
  if (std::ranges::any_of(trials, &Trial::is_emulated)) races.emplace();
  Job job(request);
  const std::uint64_t rows = job.for_each_batch([&](const Batch& batch) {
    // First, since a native run would fill a lazily built table, and so hide the race to build it.
    if (races) races->run(job, batch);
    const Rows native = job.run_reference(batch);
    for (Trial& trial : trials) trial.run(job, batch, native, request);
  });
  if (rows == 0) fail(Cause::code, "the input has no rows, so nothing was verified");
  const auto hidden = job.progress().hide();
  OutputFile out("-");
  for (const Trial& trial : trials) out.write(trial.verdict(job, rows));
  if (races) out.write(races->verdict());
  const bool passed = std::ranges::all_of(trials, &Trial::passed) && (!races || races->passed());
  return passed ? 0 : static_cast<int>(Cause::code);
}

}  // namespace ferry::cli
