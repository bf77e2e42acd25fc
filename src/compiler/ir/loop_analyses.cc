#include "compiler/ir/loop_analyses.hpp"

#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

namespace ferry::compiler {

void unroll_wholly(llvm::Loop& loop, LoopAnalyses& analyses) {
  auto& [no_library, library, assumptions, dominators, loops, evolution] = analyses;
  const llvm::Function& function = *loop.getHeader()->getParent();
  const llvm::TargetTransformInfo costs(function.getDataLayout());
  llvm::OptimizationRemarkEmitter remarks(&function);
  llvm::simplifyLoop(&loop, &dominators, &loops, &evolution, &assumptions, nullptr, false);
  llvm::formLCSSARecursively(*loop.getOutermostLoop(), dominators, &loops, &evolution);
  llvm::UnrollLoopOptions options{};
  options.Count = evolution.getSmallConstantMaxTripCount(&loop);
  if (options.Count != 0)
    llvm::UnrollLoop(&loop, options, &loops, &evolution, &dominators, &assumptions, &costs, &remarks, true);
}

}  // namespace ferry::compiler
