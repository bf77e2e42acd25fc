// The `auto` device.
#pragma once

#include "runtime/launch.hpp"

namespace ferry::runtime {

/// Runs the first items on the CPU and times them. The rest go to the GPU if that promises to be faster,
/// counting its start, the compilation and the copies. What the GPU cannot do stays on the CPU.
void run_automatically(Launch& launch);

}  // namespace ferry::runtime
