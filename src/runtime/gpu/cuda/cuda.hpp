// NVIDIA's GPUs, as the rest of the runtime sees them.
#pragma once

#include "base/device_name.hpp"
#include "ferry/report.hpp"
#include "runtime/gpu/backend/backend.hpp"

namespace ferry::runtime::cuda {

std::unique_ptr<Backend> open_backend(int index);

/// It leaves the driver unstarted, so the process may still fork and use a GPU in the child.
std::vector<DeviceInfo> list_gpus();

/// The GPU for this process: the ranks of an MPI job on one machine take its GPUs in turn. It starts the
/// driver only for a rank after the first.
int own_gpu();

}  // namespace ferry::runtime::cuda
