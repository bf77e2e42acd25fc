// The devices of this process. They are never destroyed, since at exit the driver may have gone first.
#pragma once

#include <memory>

#include "base/device_name.hpp"

namespace ferry::runtime {

class Device;
class GpuDevice;

Device& device_named(DeviceName name);
/// Only tests ask for a second.
GpuDevice& emulated_device(int index = 0);

/// If the name is a GPU's, starts that on another thread. Dropping the result waits for it.
std::shared_ptr<void> start_early(DeviceName name);

}  // namespace ferry::runtime
