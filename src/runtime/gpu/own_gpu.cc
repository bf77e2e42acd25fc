#include "runtime/gpu/own_gpu.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/gpu/cuda_driver.hpp"

namespace ferry::runtime {
namespace {

int local_rank() {
  // Open MPI, MVAPICH, MPICH and Intel MPI, Cray's PALS, Slurm. Slurm is last: under it, mpirun numbers anew.
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name))
      return std::clamp(std::strtol(value, nullptr, 10), 0L, 1L << 30);
  }
  return 0;
}

int own_gpu() {
  const int rank = local_rank();
  int count = 1;
  if (rank != 0) cuda::check(cuda::driver().device_count(&count), "count devices");
  return rank % std::max(count, 1);
}

}  // namespace

Device numbered(Device device) {
  if (device.index != Device::own) return device;
  if (device.kind != Device::gpu) return {device.kind, 0};
  static const int index = own_gpu();
  return {Device::gpu, index};
}

}  // namespace ferry::runtime
