// The driver reserves the largest stack for every thread that could be resident, and an overflow destroys the
// CUDA context. So frames stay small, and recursion is checked.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Moves large and variable-length locals to the device heap, and those that other items might use. Runs
/// before accesses are translated.
void move_large_locals(Job& job);

/// Makes each recursive function stop when the stack runs low, and sets the kernel's stack margin.
void guard_recursion(Job& job);

}  // namespace ferry::compiler
