#include "frontend/lua/optimise/counters.hpp"

#include <cmath>

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

namespace ferry::lua {
namespace {

namespace pattern = llvm::PatternMatch;

constexpr double far = 1 << 30;

/// Whether a test on every turn would leave the loop if the value had got that far. Steps of 1 cannot skip
/// it.
bool stops_at_far(const llvm::Value& value, const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  for (const llvm::BasicBlock* block : loop.blocks()) {
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
    const auto* test =
        branch && branch->isConditional() ? llvm::dyn_cast<llvm::FCmpInst>(branch->getCondition()) : nullptr;
    if (!test || !dominators.dominates(block, loop.getLoopLatch())) continue;
    for (unsigned side = 0; side < 2; ++side) {
      const auto* limit = llvm::dyn_cast<llvm::ConstantFP>(test->getOperand(1 - side));
      if (test->getOperand(side) != &value || !limit) continue;
      const bool holds =
          llvm::FCmpInst::compare(llvm::APFloat(far), limit->getValue(),
                                  side == 0 ? test->getPredicate() : test->getSwappedPredicate());
      if (!loop.contains(branch->getSuccessor(holds ? 0 : 1))) return true;
    }
  }
  return false;
}

void convert(llvm::PHINode& phi, const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  llvm::BasicBlock *entry = nullptr, *latch = nullptr;
  if (!phi.getType()->isDoubleTy() || !loop.getIncomingAndBackEdge(entry, latch)) return;
  const auto* first = llvm::dyn_cast<llvm::ConstantFP>(phi.getIncomingValueForBlock(entry));
  auto* next = llvm::dyn_cast<llvm::Instruction>(phi.getIncomingValueForBlock(latch));
  if (!first || !next || !match(next, pattern::m_c_FAdd(pattern::m_Specific(&phi), pattern::m_FPOne())))
    return;
  const double start = first->getValue().convertToDouble();
  if (std::signbit(start) || start != std::floor(start) || start >= far) return;
  if (!stops_at_far(phi, loop, dominators) && !stops_at_far(*next, loop, dominators)) return;

  llvm::IRBuilder<> ir(&phi);
  llvm::PHINode* counter = ir.CreatePHI(ir.getInt32Ty(), 2);
  counter->addIncoming(ir.getInt32(static_cast<int>(start)), entry);
  ir.SetInsertPoint(next);
  counter->addIncoming(ir.CreateNSWAdd(counter, ir.getInt32(1)), latch);
  next->replaceAllUsesWith(ir.CreateSIToFP(counter->getIncomingValue(1), phi.getType()));
  ir.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
  phi.replaceAllUsesWith(ir.CreateSIToFP(counter, phi.getType()));
}

}  // namespace

void make_counters_integers(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    for (llvm::PHINode* phi : llvm::to_vector(llvm::make_pointer_range(loop->getHeader()->phis()))) {
      convert(*phi, *loop, dominators);
    }
  }
}

}  // namespace ferry::lua
