#include "runtime/launch/log.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "base/threads/entry.hpp"
#include "base/threads/per_process.hpp"
#include "runtime/memory/host_traffic.hpp"

namespace ferry::runtime {
namespace {

std::string bytes(std::uint64_t count) {
  return count < 1000000 ? fmt::format("{:.1f} kB", count / 1e3) : fmt::format("{:.1f} MB", count / 1e6);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// In the form that addr2line takes.
std::string describe_code(Address address) {
  Dl_info found{};
  if (dladdr(pointer_to(address), &found) == 0) return fmt::format("{:#x}", address);
  if (std::string_view(found.dli_fname).starts_with("/proc/"))
    return "a loop on the CPU, or a loaded function";
  return fmt::format("{}+{:#x}", std::filesystem::path(found.dli_fname).filename().string(),
                     address - address_of(found.dli_fbase));
}

struct LoopRow {
  std::set<std::string> devices;
  std::uint64_t launches = 0;
  std::uint64_t rounds = 0;
  std::uint64_t bytes_up = 0;
  std::uint64_t bytes_down = 0;
  double compile_seconds = 0;
  double kernel_seconds = 0;
  double total_seconds = 0;
  std::map<std::string, double> hindrances;  // the seconds of the launches that had each
};

struct HostRow {
  std::uint64_t times = 0;
  std::uint64_t bytes = 0;
  double seconds = 0;
};

class Summary {
 public:
  void add(const detail::Loop& loop, const LaunchResult& result) {
    const Report& report = result.report;
    const std::scoped_lock lock(mutex_);
    LoopRow& row = loops_[!result.line.empty() ? result.line : describe_loop(loop)];
    row.devices.insert(report.device.name());
    ++row.launches;
    row.rounds += report.rounds;
    row.bytes_up += report.bytes_to_device;
    row.bytes_down += report.bytes_from_device;
    row.compile_seconds += report.compile_seconds;
    row.kernel_seconds += report.kernel_seconds;
    row.total_seconds += report.total_seconds;
    const std::string hindrance = result.why_copied != nullptr
                                      ? fmt::format("a block is copied: {}", result.why_copied)
                                      : report.note.substr(0, report.note.find('\n'));
    row.hindrances[hindrance] += report.total_seconds - report.compile_seconds;
  }

  void add_host_loop(const std::string& place, std::string_view reason) {
    const std::scoped_lock lock(mutex_);
    LoopRow& row = loops_[place];
    row.devices.insert("host");
    ++row.launches;
    row.hindrances[std::string(reason.substr(0, reason.find('\n')))] = HUGE_VAL;
  }

  void add(const HostTouch& touch, std::uint64_t bytes, double seconds) {
    const std::scoped_lock lock(mutex_);
    HostRow& row = host_[touch];
    row = {row.times + 1, row.bytes + bytes, row.seconds + seconds};
  }

  void print() {
    const std::scoped_lock lock(mutex_);
    if (!loops_.empty()) std::fputs((loop_table() + host_table()).c_str(), stderr);
    loops_.clear();
  }

 private:
  std::string loop_table() const {
    std::vector<std::pair<std::string, LoopRow>> rows(loops_.begin(), loops_.end());
    std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.total_seconds; });
    std::size_t width = 4;
    for (const auto& row : rows) width = std::max(width, row.first.size());
    constexpr const char* form =
        "ferry: {:{}} {:>8} {:>8} {:>7} {:>10} {:>10} {:>10.1f} {:>10.1f} {:>10.1f}  {}\n";
    std::string text = fmt::format("ferry: {:{}} {:>8} {:>8} {:>7} {:>10} {:>10} {:>10} {:>10} {:>10}  {}\n",
                                   "loop", width, "launches", "device", "rounds", "up", "down", "compile ms",
                                   "kernel ms", "total ms", "what kept it slow");
    for (const auto& [name, row] : rows) {
      const auto chief =
          std::ranges::max_element(row.hindrances, {}, [](const auto& entry) { return entry.second; });
      text += fmt::format(form, name, width, row.launches, fmt::format("{}", fmt::join(row.devices, "+")),
                          row.rounds, bytes(row.bytes_up), bytes(row.bytes_down), 1e3 * row.compile_seconds,
                          1e3 * row.kernel_seconds, 1e3 * row.total_seconds, chief->first);
    }
    return text;
  }

  std::string host_table() const {
    std::vector<std::pair<HostTouch, HostRow>> rows(host_.begin(), host_.end());
    std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.seconds; });
    std::string text;
    for (const auto& [touch, row] : rows) {
      text += fmt::format("ferry: the host took back {} in {}, {:.1f} ms: {}{}\n", bytes(row.bytes),
                          counted(row.times, "piece"), 1e3 * row.seconds, touch.what,
                          touch.code != 0 ? " by " + describe_code(touch.code) : "");
    }
    return text;
  }

  std::mutex mutex_;
  std::map<std::string, LoopRow> loops_;
  std::map<HostTouch, HostRow> host_;
};

Summary& summary() {
  [[maybe_unused]] static const int is_arranged = [] {
    host_traffic().observer = [](const HostTouch& touch, std::uint64_t bytes, double seconds) {
      per_process<Summary>().add(touch, bytes, seconds);
    };
    return std::atexit([] { enter_runtime([] { per_process<Summary>().print(); }); });
  }();
  return per_process<Summary>();
}

}  // namespace

void log_launch(const LaunchResult& result) {
  const Report& report = result.report;
  std::string line = fmt::format("ferry: {}{}{} on {} ({}): ", result.line, result.line.empty() ? "" : ": ",
                                 counted(report.items, "item"), report.device.name(), report.reason);
  line += report.device.kind == DeviceName::cpu
              ? counted(report.lanes, "lane")
              : fmt::format("{}, {} up, {} down", counted(report.rounds, "round"),
                            bytes(report.bytes_to_device), bytes(report.bytes_from_device));
  line += report.compilations == 0
              ? ", cache hit"
              : fmt::format(", {} in {:.0f} ms", counted(report.compilations, "compilation"),
                            1e3 * report.compile_seconds);
  line += fmt::format(", kernel {:.3f} ms, total {:.3f} ms\n", 1e3 * report.kernel_seconds,
                      1e3 * report.total_seconds);
  if (!report.note.empty()) line += fmt::format("ferry: note: {}\n", report.note);
  if (result.why_copied != nullptr)
    line += fmt::format("ferry: note: a block is copied: {}\n", result.why_copied);
  std::fputs(line.c_str(), stderr);
}

void add_to_summary(const detail::Loop& loop, const LaunchResult& result) { summary().add(loop, result); }

void add_host_loop_to_summary(const std::string& place, std::string_view reason) {
  summary().add_host_loop(place, reason);
}

std::string describe_loop(const detail::Loop& loop) {
  return describe_code(reinterpret_cast<Address>(loop.body));
}

}  // namespace ferry::runtime
