#include "compiler/cpu/analyse/block_order.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Instructions.h>

#include "compiler/cpu/prepare/cold_paths.hpp"
#include "compiler/cpu/prepare/stays_scalar.hpp"

namespace ferry::compiler::cpu {

BlockOrder::BlockOrder(llvm::Function& body) : dominators_(body), loops_(dominators_) {
  llvm::ReversePostOrderTraversal<llvm::Function*> traversal(&body);
  const auto has_plain_end = [](llvm::BasicBlock* block) {
    return llvm::isa<llvm::BranchInst, llvm::ReturnInst, llvm::UnreachableInst>(block->getTerminator());
  };
  if (llvm::containsIrreducibleCFG<llvm::BasicBlock*>(traversal, loops_) ||
      !llvm::all_of(traversal, has_plain_end) ||
      !llvm::all_of(loops_.getLoopsInPreorder(),
                    [](llvm::Loop* loop) { return loop->isLoopSimplifyForm(); })) {
    throw StaysScalar{"the function's control flow is too irregular"};
  }

  const BlockSet returning = find_returning_blocks(body);
  std::vector<llvm::BasicBlock*> staying;
  std::vector<llvm::BasicBlock*> leaving;
  for (llvm::BasicBlock* block : traversal) (returning.contains(block) ? staying : leaving).push_back(block);
  append(staying, nullptr);
  first_leaving_ = size();
  append(leaving, nullptr);
}

unsigned BlockOrder::target(const llvm::BasicBlock* from, const llvm::BasicBlock* to) const {
  return position(to) > position(from) ? position(to) : repeats_.at(to);
}

void BlockOrder::append(llvm::ArrayRef<llvm::BasicBlock*> blocks, const llvm::Loop* loop) {
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    llvm::BasicBlock* block = blocks[index];
    const llvm::Loop* innermost = loops_.getLoopFor(block);
    if (innermost == loop) {
      positions_[block] = size();
      places_.push_back({.block = block, .is_repeat = false});
    } else if (loops_.isLoopHeader(block) && innermost->getParentLoop() == loop) {
      append(blocks.drop_front(index), innermost);
      repeats_[block] = size();
      places_.push_back({.block = block, .is_repeat = true});
    }
  }
}

}  // namespace ferry::compiler::cpu
