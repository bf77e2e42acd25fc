// LLVM's analyses of one function's loops, for code that runs outside a pass manager.
#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>

namespace ferry::compiler {

struct LoopAnalyses {
  explicit LoopAnalyses(llvm::Function& function)
      : assumptions(function),
        dominators(function),
        loops(dominators),
        evolution(function, library, assumptions, dominators, loops) {}

  llvm::TargetLibraryInfoImpl no_library{llvm::Triple()};
  llvm::TargetLibraryInfo library{no_library};
  llvm::AssumptionCache assumptions;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::ScalarEvolution evolution;
};

/// Replaces the loop by a copy of each turn that it can have, if those have a constant bound. The analyses
/// stay true.
void unroll_wholly(llvm::Loop& loop, LoopAnalyses& analyses);

}  // namespace ferry::compiler
