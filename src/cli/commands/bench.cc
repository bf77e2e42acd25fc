#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/settings.hpp"
#include "base/stopwatch.hpp"
#include "cli/commands/difference.hpp"
#include "cli/job/job.hpp"
#include "cli/job/request.hpp"
#include "cli/job/signals.hpp"
#include "cli/table/messages.hpp"
#include "cli/table/output_file.hpp"
#include "ferry/report.hpp"
#include "runtime/cpu/cpu.hpp"
#include "runtime/kernels/native.hpp"

namespace ferry::cli {
namespace {

using runtime::Stopwatch;

constexpr double seconds_for_each_batch = 0.1;
constexpr int min_runs = 2;

struct Times {
  double kernel = 0;
  double end_to_end = 0;
};

/// Adds the best times of several runs to `total`.
void add_best(Times& total, const std::function<Times()>& run) {
  Times best{INFINITY, INFINITY};
  const Stopwatch stopwatch;
  for (int runs = 0; runs < min_runs || stopwatch.seconds() < seconds_for_each_batch; ++runs) {
    const Times times = run();
    best = {std::min(best.kernel, times.kernel), std::min(best.end_to_end, times.end_to_end)};
  }
  total.kernel += best.kernel;
  total.end_to_end += best.end_to_end;
}

/// Runs the batch with `run`, keeping the faults of the results' fresh pages out of its time.
Rows run_on_warm_pages(const Job& job, const Batch& batch,
                       const std::function<void(const detail::Loop&)>& run) {
  return job.run(batch, [&](const detail::Loop& loop, std::size_t /*first_row*/) {
    for (const detail::Column& column : std::span(loop.columns, loop.column_count)) {
      if (column.access == detail::Column::write)
        std::memset(column.data, 0, column.element_size * loop.count);
    }
    const RunningUserCode running(job.function().signature.name);
    run(loop);
  });
}

/// As a user's own loop would, without the copies of each row that a launch promises.
void call_in_place(const detail::Loop& loop) {
  const runtime::InsideItems inside;
  std::vector<void*> elements(loop.column_count);
  for (std::size_t row = 0; row < loop.count; ++row) {
    for (std::size_t k = 0; k < loop.column_count; ++k) {
      const detail::Column& column = loop.columns[k];
      elements[k] = static_cast<char*>(column.data) + (column.varies() ? row * column.element_size : 0);
    }
    loop.body(row, nullptr, elements.data());
  }
}

Times time_reference(const Job& job, const Batch& batch) {
  const Stopwatch whole;
  double seconds = 0;
  if (job.is_lua()) {
    job.run_reference(batch);
    seconds = whole.seconds();
  } else {
    run_on_warm_pages(job, batch, [&](const detail::Loop& loop) {
      const Stopwatch stopwatch;
      call_in_place(loop);
      seconds = stopwatch.seconds();
    });
  }
  return {seconds, seconds};
}

std::string duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.2f} ms", 1e3 * seconds) : fmt::format("{:.2f} us", 1e6 * seconds);
}

template <class... Cells>
std::string table_line(const Cells&... cells) {
  const std::string line = fmt::format("{:<18}{:>11}{:>12}{:>12}{:>11}{:>7}", cells...);
  return line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
}

std::string timed_line(const std::string& name, const std::string& first_run, Times times, Times reference,
                       const std::string& lanes) {
  return table_line(name, first_run, duration(times.kernel), duration(times.end_to_end),
                    fmt::format("{:.2f}x", reference.end_to_end / times.end_to_end), lanes);
}

/// One line of the table.
class Contender {
 public:
  Contender(Device device, unsigned threads) : device_(device), threads_(threads) {}

  bool passed() const { return failure_.empty(); }
  std::string note() const { return first_ ? first_->note : ""; }

  void run(const Job& job, const Batch& batch, const Rows& reference, const Request& request) {
    const auto launch = [&](bool verbose) {
      return run_on_warm_pages(
          job, batch, [&](const detail::Loop& loop) { detail::launch(loop, device_, threads_, verbose); });
    };
    try {
      if (passed()) check(job, batch, reference, launch(request.options.verbose), request);
      if (!passed()) return;
      if (!first_) first_ = last_report();
      add_best(times_, [&] {
        launch(false);
        return Times{last_report().kernel_seconds, last_report().total_seconds};
      });
    } catch (const Error& error) {
      if (error.cause() != Cause::code) throw;
      failure_ = fmt::format("failed: {}", error.what());
    }
  }

  std::string line(Times reference) const {
    const bool on_cpu = device_.kind == Device::cpu;
    const std::string name = on_cpu ? "cpu, " + counted(threads_, "thread") : device_.name();
    if (!passed()) return fmt::format("{:<18}{}\n", name, failure_);
    return timed_line(name, duration(first_->total_seconds), times_, reference,
                      on_cpu ? std::to_string(first_->lanes) : "");
  }

 private:
  void check(const Job& job, const Batch& batch, const Rows& reference, const Rows& results,
             const Request& request) {
    for (std::size_t row = 0; row < batch.count && passed(); ++row) {
      const auto disagrees = [&](const Slot& slot) {
        return compare(slot.field, reference.element(slot.array, row), results.element(slot.array, row),
                       request)
            .beyond_tolerance;
      };
      if (std::ranges::none_of(job.results(), disagrees)) continue;
      failure_ =
          fmt::format("disagrees with {} at {}; 'ferry verify' says by how much",
                      job.is_lua() ? "LuaJIT" : "native code", job.inputs().describe(batch.arguments, row));
    }
  }

  Device device_;
  unsigned threads_;
  std::optional<Report> first_;
  Times times_;
  std::string failure_;
};

std::vector<Contender> choose_contenders(const Options& options) {
  const unsigned threads = std::min(options.threads == 0 ? ~0U : options.threads, runtime::cpu_threads());
  std::vector<Contender> contenders;
  const auto enter = [&](Device device) {
    if (device.kind == Device::cpu && threads > 1) contenders.emplace_back(device, 1);
    contenders.emplace_back(device, threads);
  };
  if (options.device.kind != Device::automatic) {
    enter(options.device);
    return contenders;
  }
  for (const DeviceInfo& info : devices()) {
    if (!info.available) {
      say(fmt::format("{} is left out: {}", info.device.name(), info.description));
    } else if (info.device.kind != Device::emulated) {
      enter(info.device);
    }
  }
  return contenders;
}

}  // namespace

int run_bench(const Request& request) {
  std::vector<Contender> contenders = choose_contenders(runtime::with_environment(request.options));
  Job job(request);
  Times reference_times;
  const auto visit = [&](const Batch& batch) {
    const Rows reference = job.run_reference(batch);
    add_best(reference_times, [&] { return time_reference(job, batch); });
    for (Contender& contender : contenders) contender.run(job, batch, reference, request);
  };
  const std::uint64_t rows = job.for_each_batch(visit, Job::Batches::full);
  if (rows == 0) fail(Cause::code, "the input has no rows, so nothing was timed");

  const auto hidden = job.progress().hide();
  OutputFile out("-");
  out.write(fmt::format("{} on {}\n", job.function().signature.name, counted(rows, "row")));
  out.write(table_line("", "first run", "kernel", "end to end", "speed-up", "lanes"));
  out.write(timed_line(job.is_lua() ? "LuaJIT, 1 thread" : "native, 1 thread", "", reference_times,
                       reference_times, ""));
  std::vector<std::string> notes;
  for (const Contender& contender : contenders) {
    out.write(contender.line(reference_times));
    if (!contender.note().empty() && std::ranges::count(notes, contender.note()) == 0) {
      notes.push_back(contender.note());
    }
  }
  for (const std::string& note : notes) out.write(fmt::format("note: {}\n", note));
  return std::ranges::all_of(contenders, &Contender::passed) ? 0 : static_cast<int>(Cause::code);
}

}  // namespace ferry::cli
