// The `gpu` and `emulated` devices.
#pragma once

#include <vector>

#include "runtime/launch.hpp"

namespace ferry::runtime {

/// One launch at a time runs on each device.
void run_on_gpu(Launch& launch, Device device);

/// Starts the driver and the device, as the first launch would.
void start_gpu(Device device);

/// A quick guess that does not start the driver.
bool may_have_gpu();
bool has_started_gpu();
std::vector<DeviceInfo> list_gpus();

}  // namespace ferry::runtime
