// A kernel that cannot stop has nothing to undo. If it moves much data it runs in a few batches, so that the
// results of one come down while the inputs of the next go up.
#pragma once

#include "runtime/gpu/mirror/exact_copies.hpp"
#include "runtime/gpu/transaction/columns.hpp"
#include "runtime/kernels/kernel_choice.hpp"

namespace ferry::runtime {

/// Mirrors all that the batches need, so that nothing fails once the host's memory has begun to change.
/// Empty if the launch is too small to gain, or if one batch could disturb another.
std::vector<Batch> plan_batches(abi::Items items, const std::vector<Extent>& extents,
                                const KernelChoice& choice, const DeviceColumns& columns,
                                DeviceMemory& memory, const LaunchBlocks& blocks);

}  // namespace ferry::runtime
