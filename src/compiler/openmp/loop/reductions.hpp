// A reduction's variable is a thread's own, and a valid loop may treat it as any other: read its running
// value, or assign it. Items have more copies than threads do, so they may only add to it.
#pragma once

#include <llvm/IR/PassManager.h>

#include "compiler/openmp/loop/worksharing.hpp"

namespace ferry::compiler::openmp {

/// It trusts the functions that it cannot see. `touches` are all the function's uses of the variable's
/// memory.
bool shows_number_of_copies(const Worksharing& loop, const llvm::AllocaInst& variable,
                            llvm::ArrayRef<llvm::Instruction*> touches,
                            llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
