#include "compiler/legalise/raise_early.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/legalise/rewriting.hpp"

namespace ferry::compiler {
namespace {

bool is_raise(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() == raise_name;
}

void cut_paths(llvm::Function& function) {
  llvm::SmallVector<std::pair<llvm::BasicBlock*, llvm::DebugLoc>> raising;
  for (llvm::BasicBlock& block : function) {
    const auto raise = llvm::find_if(block, is_raise);
    if (raise == block.end()) continue;
    raising.emplace_back(&block, raise->getDebugLoc());
    llvm::changeToUnreachable(raise->getNextNode());
  }

  const llvm::PostDominatorTree tree(function);
  for (const auto& [end, location] : raising) {
    llvm::SmallVector<llvm::BasicBlock*> doomed;
    tree.getDescendants(end, doomed);
    for (llvm::BasicBlock* block : doomed) {
      llvm::changeToUnreachable(&*block->getFirstNonPHIIt());
      llvm::IRBuilder<> builder(block->getTerminator());
      builder.SetCurrentDebugLocation(location);
      call_raise(builder);
    }
  }
  llvm::EliminateUnreachableBlocks(function);
}

}  // namespace

void raise_early(llvm::Module& module) {
  llvm::Function* raise = module.getFunction(raise_name);
  if (raise == nullptr) return;
  llvm::SetVector<llvm::Function*> pending;
  for (llvm::CallBase* call : calls_of(*raise)) pending.insert(call->getFunction());

  while (!pending.empty()) {
    llvm::Function& function = *pending.pop_back_val();
    cut_paths(function);
    if (!is_raise(function.front().front())) continue;
    for (llvm::CallBase* call : calls_of(function)) {
      llvm::Function* caller = call->getFunction();
      llvm::InlineFunctionInfo unused;
      if (llvm::InlineFunction(*call, unused).isSuccess()) pending.insert(caller);
    }
  }
}

}  // namespace ferry::compiler
