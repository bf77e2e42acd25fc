// A loop whose data does not fit the device runs in parts, each a transaction of its own.
#pragma once

#include "runtime/gpu/mirror/workspace.hpp"
#include "runtime/kernels/kernel_choice.hpp"

namespace ferry::runtime {

abi::Items first_part(abi::Items items, const detail::Loop& loop, const KernelChoice& choice,
                      Workspace& workspace);

}  // namespace ferry::runtime
