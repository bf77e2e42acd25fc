// A loop whose data does not fit the device runs in parts, each a transaction of its own.
#pragma once

#include "runtime/gpu/workspace.hpp"
#include "runtime/kernel_choice.hpp"

namespace ferry::runtime {

/// The end of the part that begins at `launch.first`.
std::size_t end_of_part(const Launch& launch, const KernelChoice& choice, Workspace& workspace);

}  // namespace ferry::runtime
