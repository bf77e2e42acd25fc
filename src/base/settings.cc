#include "base/settings.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <vector>

#include "base/spelling.hpp"
#include "ferry/error.hpp"

namespace ferry {
namespace {

constexpr unsigned max_threads = 4096;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_on(std::string_view value) { return !value.empty() && value != "0"; }

bool is_word(std::string_view value, std::string_view word) {
  return std::ranges::equal(value, word, {}, [](unsigned char letter) { return std::tolower(letter); });
}

/// A `getenv` for each would take a tenth of a short launch's time.
struct LaunchVariables {
  std::string_view device, threads, log, races;

  LaunchVariables() {
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      if (**entry != 'F') continue;
      const std::string_view text = *entry;
      const auto take = [&](std::string_view name, std::string_view& value) {
        if (value.data() == nullptr && text.starts_with(name)) value = text.substr(name.size());
      };
      take("FERRY_DEVICE=", device), take("FERRY_THREADS=", threads);
      take("FERRY_LOG=", log), take("FERRY_RACES=", races);
    }
  }
};

std::optional<unsigned> whole_number(std::string_view text) {
  unsigned number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  return problem == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

Device::Device(std::string_view name) {
  if (name == "gpu") {  // every launch comes here
    *this = gpu;
    return;
  }
  std::string lower(name);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  constexpr Kind kinds[] = {cpu, gpu, automatic, emulated};
  for (const Kind candidate : kinds) {
    if (lower != Device(candidate).name()) continue;
    kind = candidate;
    return;
  }
  if (const auto number = lower.starts_with("gpu:") ? whole_number(lower.substr(4)) : std::nullopt;
      number && *number < 1024) {
    *this = Device(gpu, static_cast<int>(*number));
  }
  if (kind == from_environment) {
    std::vector<std::string> known;
    for (const Kind candidate : kinds) known.push_back(Device(candidate).name());
    throw Error(Cause::usage, fmt::format("'{}' is not a device (auto, cpu, gpu, gpu:N or emulated){}", name,
                                          runtime::suggest_nearest(lower, known)));
  }
}

std::string Device::name() const {
  switch (kind) {
    case cpu: return "cpu";
    case gpu: return index <= 0 ? "gpu" : fmt::format("gpu:{}", index);
    case emulated: return "emulated";
    default: return "auto";
  }
}

namespace runtime {

LaunchSettings settings_for_launch(Options options) {
  const LaunchVariables given;
  if (options.device.kind == Device::from_environment) {
    const std::string_view name = given.device;
    options.device = name.empty() ? Device(Device::automatic) : Device(name);
  }
  if (const std::string_view text = given.threads; options.threads == 0 && !text.empty()) {
    const std::optional<unsigned> threads = whole_number(text);
    if (!threads) throw Error(Cause::usage, fmt::format("FERRY_THREADS is '{}', not a whole number", text));
    options.threads = *threads;
  }
  if (options.threads > max_threads) {
    throw Error(Cause::usage,
                fmt::format("{} threads are more than the limit of {}", options.threads, max_threads));
  }
  const bool is_summarised = is_word(given.log, "summary");
  options.verbose = options.verbose || (is_on(given.log) && !is_summarised);
  return {options, is_summarised, is_on(given.races)};
}

Options with_environment(Options options) { return settings_for_launch(options).options; }

std::optional<std::filesystem::path> cache_folder() {
  using std::filesystem::path;
  if (const auto chosen = variable("FERRY_CACHE"); !chosen.empty()) {
    return chosen == "off" ? std::nullopt : std::optional<path>(chosen);
  }
  if (const auto caches = variable("XDG_CACHE_HOME"); caches.starts_with('/')) return path(caches) / "ferry";
  if (const auto home = variable("HOME"); !home.empty()) return path(home) / ".cache/ferry";
  return std::nullopt;
}

std::optional<std::uint64_t> emulated_memory() {
  const std::string_view text = variable("FERRY_EMULATED_MB");
  if (text.empty()) return std::nullopt;
  const std::optional<unsigned> megabytes = whole_number(text);
  if (!megabytes)
    throw Error(Cause::usage, fmt::format("FERRY_EMULATED_MB is '{}', not a whole number", text));
  return std::uint64_t{*megabytes} << 20;
}

std::optional<std::filesystem::path> dump_folder() {
  const std::string_view folder = variable("FERRY_DUMP");
  return folder.empty() ? std::nullopt : std::optional<std::filesystem::path>(folder);
}

bool emulates_watchdog() { return is_on(variable("FERRY_EMULATED_WATCHDOG")); }

bool wants_summary() { return is_word(LaunchVariables().log, "summary"); }

bool wants_residency() {
  return !is_word(variable("FERRY_RESIDENT"), "off") && variable("FERRY_RESIDENT") != "0";
}

std::optional<Device> device_in_environment() {
  try {
    return variable("FERRY_DEVICE").empty() ? std::nullopt : std::optional(Device(variable("FERRY_DEVICE")));
  } catch (const Error&) {
    return std::nullopt;  // the first launch reports it
  }
}

}  // namespace runtime
}  // namespace ferry
