#include "compiler/gpu/tune/quick_arithmetic.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/gpu/tune/quick_operations.hpp"
#include "compiler/ir/passes.hpp"

namespace ferry::compiler {
namespace {

// Operands hold their registers until the branch.
constexpr std::size_t most_operations = 8;
constexpr unsigned longest_span = 64;    // instructions from one operation to the next
constexpr std::size_t most_groups = 64;  // in a function; each lengthens the driver's compilation

/// Operations of one block that share a branch.
struct Group {
  llvm::SmallVector<llvm::Instruction*, most_operations> operations;
  /// Those, and the arithmetic on their results, in order. It is harmless on wrong values.
  llvm::SetVector<llvm::Instruction*> dependent;

  bool feeds(const llvm::Instruction& instruction) const {
    return llvm::any_of(instruction.operands(), [&](llvm::Value* operand) {
      return dependent.contains(llvm::dyn_cast<llvm::Instruction>(operand));
    });
  }

  bool pays_in(const llvm::Loop& loop) const {
    return operations.size() > 1 || (!operations.empty() && operations[0]->isBinaryOp() &&
                                     loop.isLoopInvariant(operations[0]->getOperand(1)));
  }
};

void find_groups(llvm::BasicBlock& block, const llvm::Loop& loop, std::vector<Group>& groups) {
  Group group;
  unsigned span = 0;
  const auto close = [&] {
    while (!group.dependent.empty() && group.dependent.back() != group.operations.back())
      group.dependent.pop_back();
    if (group.pays_in(loop)) groups.push_back(group);
    group = {};
  };
  for (llvm::Instruction& instruction : block) {
    if (has_quick_form(instruction)) {
      if (group.operations.size() == most_operations || std::exchange(span, 0) > longest_span) close();
      group.operations.push_back(&instruction);
      group.dependent.insert(&instruction);
    } else if (++span; group.feeds(instruction)) {
      const bool is_harmless = !instruction.mayReadFromMemory() && !instruction.isIntDivRem() &&
                               llvm::isSafeToSpeculativelyExecute(&instruction);
      is_harmless ? void(group.dependent.insert(&instruction)) : close();
    }
  }
  close();
}

/// Moves what no operation needs to after the last one, so that it is done once. Returns the rest.
std::vector<llvm::Instruction*> defer_consequences(const Group& group) {
  llvm::SmallPtrSet<const llvm::Value*, 32> needed(llvm::from_range, group.operations);
  std::vector<llvm::Instruction*> kept;
  for (llvm::Instruction* instruction : llvm::reverse(group.dependent)) {
    if (needed.contains(instruction)) {
      needed.insert(instruction->op_begin(), instruction->op_end());
      kept.push_back(instruction);
    } else {
      instruction->moveAfter(group.operations.back());
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

void quicken(const Group& group, const RoughArithmetic* rough) {
  const std::vector<llvm::Instruction*> chain = defer_consequences(group);
  llvm::BasicBlock* quick_block = chain.back()->getParent();
  llvm::IRBuilder<> builder(quick_block->getContext());
  llvm::Instruction* slow_end =
      llvm::SplitBlockAndInsertIfThen(builder.getTrue(), std::next(chain.back()->getIterator()), false,
                                      llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
  llvm::BasicBlock* slow_block = slow_end->getParent();

  llvm::SmallVector<llvm::Instruction*> copies;
  for (llvm::Instruction* instruction : chain) {
    llvm::Instruction* copy = instruction->clone();
    copy->insertBefore(slow_end->getIterator());
    for (const auto [original, earlier] : llvm::zip(chain, copies))
      copy->replaceUsesOfWith(original, earlier);
    copies.push_back(copy);

    auto* result = llvm::PHINode::Create(copy->getType(), 2, "", slow_block->getSingleSuccessor()->begin());
    instruction->replaceUsesWithIf(result, [&](const llvm::Use& use) {
      const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      return user->getParent() != quick_block || llvm::isa<llvm::PHINode>(user);
    });
    result->addIncoming(instruction, quick_block);
    result->addIncoming(copy, slow_block);
    instruction->dropUBImplyingAttrsAndMetadata();
  }

  auto* branch = llvm::cast<llvm::BranchInst>(quick_block->getTerminator());
  builder.SetInsertPoint(branch);
  llvm::SmallVector<llvm::Value*> conditions;
  for (llvm::Instruction* operation : group.operations) {
    const QuickResult quick = write_quick_form(*operation, rough);
    conditions.push_back(builder.CreateFreeze(quick.is_right));
    operation->replaceAllUsesWith(quick.value);
    operation->eraseFromParent();
  }
  branch->setCondition(builder.CreateNot(builder.CreateAnd(conditions)));
  for (llvm::Instruction* copy : copies) {
    if (rough != nullptr && has_quick_form(*copy)) rough->pin_slow_form(*copy);
  }
}

}  // namespace

void quicken_arithmetic(llvm::Module& module, llvm::TargetMachine& machine, const RoughArithmetic* rough) {
  bool changed = false;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    const llvm::LoopInfo loops((llvm::DominatorTree(function)));
    std::vector<Group> groups;
    for (llvm::BasicBlock& block : function) {
      if (const llvm::Loop* loop = loops.getLoopFor(&block)) find_groups(block, *loop, groups);
    }
    groups.resize(std::min(groups.size(), most_groups));
    for (const Group& group : groups) quicken(group, rough);
    changed |= !groups.empty();
  }
  if (changed) run_passes(module, machine, "function(early-cse,loop-mssa(licm),adce)");
}

}  // namespace ferry::compiler
