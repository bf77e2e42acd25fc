// Rewrites of a twin's body that change no result, and let more of its inner loops become items.
#pragma once

#include <llvm/IR/PassManager.h>

namespace ferry::compiler::openmp {

/// `marker` has one call, which gives the number of the iteration.
void make_regular(llvm::Function& body, llvm::Function& marker, llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
