// Lets the layer above take a thread's launches on their way to the device.
#pragma once

#include "runtime/kernels/device.hpp"

namespace ferry::runtime {

/// Null, or what runs this thread's requests in place of the named device.
inline thread_local LaunchResult (*detour)(DeviceName device, const LaunchRequest& request) = nullptr;

}  // namespace ferry::runtime
