// Makes a kernel report its accesses and its synchronisation, as interface/trace.hpp lists them.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Runs before the main optimisation, which would merge and move accesses and lose their lines.
void trace_accesses(Job& job);

/// Runs once the device's allocator is linked, since it hands one item's freed block to the next.
void trace_allocations(llvm::Module& module);

}  // namespace ferry::compiler
