// Debian's libomp is built with assertions, and takes a microsecond to tell a thread its share of a loop.
// Under the plain static schedule that is a division, which the program can do itself.
#pragma once

#include <llvm/IR/Function.h>

namespace ferry::compiler::openmp {

/// Does nothing if the function has another static schedule too. It comes last, since others look for those
/// calls.
void compute_even_shares(llvm::Function& function);

}  // namespace ferry::compiler::openmp
