// A static schedule gives a thread known iterations, in order, so a valid program may let those share data:
// `total[i / share] += x[i]`, the same through an array of owners, or a running sum that restarts with each
// share. Nothing tells that from an ordinary scatter but the addresses.
//
// So where the form of a loop's writes leaves a doubt, it stays on its threads if OpenMP has told the program
// which iterations those get. For programs that merely assume it, the loop gets a dry run: an iteration that
// changes no shared memory, computes only what steers it, and tells the runtime which addresses it would use.
#pragma once

#include "compiler/openmp/twin/layout.hpp"

namespace ferry::compiler::openmp {

/// Returns an abi::openmp::Loop's `dry_run` or null, and may give the plan trait::may_share. Throws Obstacle
/// if the form alone shows such sharing, or a chunk size allows it.
llvm::Function* build_dry_run(Plan& plan, Layout& layout, llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
