// The rule of ferry/offload.hpp, for the runtime's own use.
#pragma once

#include <string_view>

#include "base/device_name.hpp"
#include "ferry/options.hpp"
#include "ferry/reduce.hpp"

namespace ferry::runtime {

struct Offloaded {
  std::size_t done;
  std::size_t left_to_sum;  // as in LaunchResult
  DeviceName device;        // where the last item ran, if all did
};

/// Runs the items from `first` on, as far as the device can. It reports a refusal, and remembers it.
Offloaded offload_from(const detail::Loop& loop, std::size_t first, DeviceName device, detail::Number summed,
                       const char* place);

}  // namespace ferry::runtime
