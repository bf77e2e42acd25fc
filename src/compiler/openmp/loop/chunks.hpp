// A schedule's chunk runs in order on one thread, and a program may rely on that, as when eight iterations
// set the bits of one byte. Most give a chunk size only to spare the scheduler, and a GPU needs the items.
#pragma once

#include "compiler/openmp/loop/plan.hpp"

namespace ferry::compiler::openmp {

/// The lines of the facts under which nothing can pass from one iteration to another, except through
/// reductions and atomics. Nothing if it can anyway.
std::optional<std::set<std::string>> conditions_to_ignore_chunks(const Plan& plan,
                                                                 llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
