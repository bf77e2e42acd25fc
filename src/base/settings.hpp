// The environment variables, and their defaults.
#pragma once

#include <filesystem>
#include <optional>

#include "base/device_name.hpp"

namespace ferry::runtime {

struct LaunchSettings {
  Options options;
  bool is_summarised;
  bool checks_races;
};

/// All that a launch reads, in one pass over the environment.
LaunchSettings settings_for_launch(Options options);
/// Fills in what the caller left to the environment.
Options with_environment(Options options);

/// Nothing if the cache is off.
std::optional<std::filesystem::path> cache_folder();
std::optional<std::filesystem::path> dump_folder();
/// FERRY_EMULATED_MB, in bytes.
std::optional<std::uint64_t> emulated_memory();
bool emulates_watchdog();
bool wants_summary();
bool wants_residency();
/// Nothing if FERRY_DEVICE is not set, or names no device.
std::optional<DeviceName> device_in_environment();

}  // namespace ferry::runtime
