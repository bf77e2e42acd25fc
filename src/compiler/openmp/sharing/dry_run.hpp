// A static schedule gives a thread known iterations, in order, so a valid program may let those share data:
// `total[i / share] += x[i]`, the same through an array of owners, or a running sum that restarts with each
// share. Nothing tells that from an ordinary scatter but the addresses.
//
// So where the form of a loop's writes leaves a doubt, the loop gets a dry run: an iteration that changes no
// shared memory, computes only what steers it, and tells the runtime which addresses it would have used.
#pragma once

#include "compiler/openmp/twin/layout.hpp"

namespace ferry::compiler::openmp {

/// Returns an abi::openmp::Loop's `dry_run`, or null if there is no doubt. Throws Obstacle if the form alone
/// shows such sharing.
llvm::Function* build_dry_run(const Plan& plan, Layout& layout, llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
