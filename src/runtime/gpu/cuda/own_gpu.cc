#include <algorithm>
#include <cstdlib>

#include "runtime/gpu/cuda/cuda.hpp"
#include "runtime/gpu/cuda/driver.hpp"

namespace ferry::runtime::cuda {
namespace {

int local_rank() {
  // Open MPI, MVAPICH, MPICH and Intel MPI, Cray's PALS, IBM's jsrun, Flux, Slurm. The schedulers are last,
  // since under one mpirun numbers anew, and Flux may itself run under Slurm.
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID",
        "JSM_NAMESPACE_LOCAL_RANK", "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name))
      return std::clamp(std::strtol(value, nullptr, 10), 0L, 1L << 30);
  }
  return 0;
}

}  // namespace

int own_gpu() {
  static const int rank = local_rank();
  static const int count = rank != 0 ? count_devices() : 1;
  return rank % std::max(count, 1);
}

}  // namespace ferry::runtime::cuda
