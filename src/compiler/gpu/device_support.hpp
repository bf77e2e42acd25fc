// The kernel's entry point, and the few primitives in which a real GPU and the emulated one differ.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Links support/device into the module, under a function that runs one thread, and notes what the kernel
/// needs.
void link_device_support(Job& job);

/// Each takes a copy of that module and leaves only the kernel's exported names external.
void finish_for_ptx(const Job& job, llvm::Module& module);
void finish_for_emulation(const Job& job, llvm::Module& module);

}  // namespace ferry::compiler
