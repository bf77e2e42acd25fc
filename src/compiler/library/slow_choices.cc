#include "compiler/library/slow_choices.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/library/libm.hpp"

namespace ferry::compiler {
namespace {

bool is_slow(const llvm::Instruction* instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
  if (call == nullptr) return instruction->getOpcode() == llvm::Instruction::FDiv;
  const MathFunction* function = called_on_reals(*call);
  return call->getIntrinsicID() == llvm::Intrinsic::sqrt ||
         (function != nullptr && function->has(MathFunction::slow));
}

/// The arithmetic in its user's block that serves nothing but this use, operands first.
void collect_own_work(const llvm::Use& use, std::vector<llvm::Instruction*>& work, int depth = 6) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(use.get());
  if (depth == 0 || instruction == nullptr || !instruction->hasOneUse() ||
      instruction->getParent() != llvm::cast<llvm::Instruction>(use.getUser())->getParent() ||
      !instruction->getType()->isFloatingPointTy() || llvm::isa<llvm::PHINode>(instruction) ||
      instruction->mayReadFromMemory() || instruction->mayHaveSideEffects()) {
    return;
  }
  for (const llvm::Use& operand : instruction->operands()) collect_own_work(operand, work, depth - 1);
  work.push_back(instruction);
}

/// Says whether a phi has taken the place of the select.
bool branch_around(llvm::SelectInst& choice, unsigned side) {
  std::vector<llvm::Instruction*> work;
  collect_own_work(choice.getOperandUse(side), work);
  if (llvm::none_of(work, is_slow)) return false;
  llvm::IRBuilder<> builder(&choice);
  llvm::Value* condition = builder.CreateFreeze(choice.getCondition());
  llvm::BasicBlock* before = choice.getParent();
  llvm::Instruction* end =
      llvm::SplitBlockAndInsertIfThen(side == 1 ? condition : builder.CreateNot(condition), &choice, false);
  for (llvm::Instruction* instruction : work) instruction->moveBefore(end->getIterator());
  llvm::PHINode* result = llvm::PHINode::Create(choice.getType(), 2, "", choice.getIterator());
  result->addIncoming(choice.getOperand(side), end->getParent());
  result->addIncoming(choice.getOperand(3 - side), before);
  choice.replaceAllUsesWith(result);
  return true;
}

}  // namespace

void branch_around_slow_choices(llvm::Function& body) {
  std::vector<llvm::SelectInst*> choices;
  for (llvm::Instruction& instruction : llvm::instructions(body)) {
    auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction);
    if (choice != nullptr && choice->getType()->isFloatingPointTy()) choices.push_back(choice);
  }
  for (llvm::SelectInst* choice : choices) {
    if (branch_around(*choice, 1) || branch_around(*choice, 2)) choice->eraseFromParent();
  }
}

}  // namespace ferry::compiler
