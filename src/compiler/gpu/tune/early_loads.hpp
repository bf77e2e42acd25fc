// A loop that reads memory waits for it once in each iteration, and ptxas moves no load above a division or a
// root, since they branch. So small loops that only read are unrolled, with all their loads first.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Before the last optimisation, which does the unrolling.
void mark_reading_loops(Job& job);
/// After it.
void move_loads_first(llvm::Module& module);

}  // namespace ferry::compiler
