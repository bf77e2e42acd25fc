// A stencil often keeps a row of partial sums in a private array, which one inner loop fills and the next
// reads. That ties the row's turns together. This has each reader compute its elements again instead.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>

#include "compiler/openmp/nest/affine.hpp"

namespace ferry::compiler::openmp {

/// What must hold for the result to be the same.
struct Recomputation {
  std::vector<Polynomial> not_negative;
  llvm::SmallPtrSet<llvm::Instruction*, 16> moved_loads;  // nothing may write what these read
};

/// It leaves any other array as it is.
Recomputation recompute_scratch_rows(Affine& affine);

}  // namespace ferry::compiler::openmp
