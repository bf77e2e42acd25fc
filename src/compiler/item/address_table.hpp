// Gives the kernel's globals their host addresses, through a table that the runtime fills when it loads the
// code. Literal addresses would tie the code to one process, and they crash LLVM 22's NVPTX pipeline.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Ends importing from units. A function's address, as data, becomes a variable that stands for the host's,
/// and the function itself becomes private to the kernel, so that the optimiser may change or drop it.
void seal(Job& job);

/// Replaces each use of a host symbol by a load from the table. Constants that the host lacks go into the
/// recipe's image, unless the kernel is for the CPU and can hold them itself.
void bind_places(Job& job);

}  // namespace ferry::compiler
