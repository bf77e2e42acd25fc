// Parallel regions. One that holds nothing but loops needs no team: its caller runs it alone, which saves
// waking threads only to have them wait. Any other keeps its team, whose threads meet at each loop.
#pragma once

#include <map>

#include "compiler/openmp/loop/worksharing.hpp"

namespace ferry::compiler::openmp {

using LoopsByFunction = std::map<llvm::Function*, std::vector<Worksharing>>;

/// The region's loops, if no result could show how many threads ran the rest of it. Otherwise none.
std::vector<const Worksharing*> loops_of_plain_region(llvm::Function& region, const LoopsByFunction& loops);

/// A fork, and what its clauses asked of libomp before it.
struct Fork {
  llvm::CallBase* call;
  llvm::CallBase* count = nullptr;  // push_num_threads or push_num_teams
};
std::vector<Fork> find_forks(llvm::Function& function);

/// `plain_loops` are the descriptions (abi::openmp::Loop) of the region's loops, if it is plain.
void rewrite_fork(const Fork& fork, llvm::Constant* unit, std::vector<llvm::Constant*> plain_loops);

}  // namespace ferry::compiler::openmp
