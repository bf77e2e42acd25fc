// The part of a kernel that is the same on every GPU: its checks, its heap and its loop over items.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Links support/device into the module, under a function that runs one thread, and notes what the kernel
/// needs.
void link_device_support(Job& job);

}  // namespace ferry::compiler
