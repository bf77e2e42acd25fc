// The rule of ferry/offload.hpp, for the runtime's own use.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/device_name.hpp"
#include "base/needs_cpu.hpp"
#include "ferry/loop.hpp"

namespace ferry::runtime {

struct Offloaded {
  std::size_t done;
  DeviceName device;  // where the last item ran, if all did
  unsigned lanes = 0;
  double kernel_seconds = 0;
  bool rounds_as_native = false;
};

/// Runs the items from `first` on, as far as the device can. It reports a refusal, and remembers it.
Offloaded offload_from(const detail::Loop& loop, std::size_t first, DeviceName device, const char* place,
                       unsigned stands_for = 1);

/// Whether the device is known to refuse the loop, which is then reported again. An empty place means the
/// last.
bool report_known_refusal(const detail::Loop& loop, DeviceName device,
                          const std::function<std::string()>& find_place);

/// Throws if the device is missing, or under FERRY_STRICT.
void report_refusal(const detail::Loop& loop, DeviceName device, const NeedsCpu& failure,
                    const std::string& place);

/// Takes a LaunchResult's `finish`, and the second calls the latest.
void note_if_queued(std::function<double()> finish);
void await_offloaded();

}  // namespace ferry::runtime
