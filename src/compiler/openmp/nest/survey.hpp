// Writes the function that tells the runtime which bytes a nest touches.
#pragma once

#include "compiler/openmp/nest/recompute.hpp"

namespace ferry::compiler::openmp {

/// The inner loops of which an item runs one turn, with their places in the closure's `inner`.
using Levels = llvm::MapVector<llvm::Loop*, unsigned>;

/// Returns an abi::openmp::Nest's `survey`, for these loads and stores. Throws Unfit.
llvm::Function* build_survey(Affine& affine, const Levels& levels,
                             llvm::ArrayRef<llvm::Instruction*> accesses, const Recomputation& recomputation);

}  // namespace ferry::compiler::openmp
