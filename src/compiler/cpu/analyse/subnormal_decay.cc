#include "compiler/cpu/analyse/subnormal_decay.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace ferry::compiler::cpu {
namespace {

constexpr int max_depth = 8;

bool scales_with_variables(const llvm::Value* value, const llvm::BasicBlock* header, int depth) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr || !value->getType()->isFloatingPointTy()) return false;
  if (depth == max_depth || (llvm::isa<llvm::PHINode>(value) && instruction->getParent() == header))
    return true;
  const auto scales = [&](const llvm::Value* operand) {
    return scales_with_variables(operand, header, depth + 1);
  };
  const auto operand_scales = [&](unsigned operand) { return scales(instruction->getOperand(operand)); };
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
      call != nullptr &&
      llvm::is_contained({llvm::Intrinsic::fma, llvm::Intrinsic::fmuladd}, call->getIntrinsicID())) {
    return (operand_scales(0) || operand_scales(1)) && operand_scales(2);
  }
  switch (instruction->getOpcode()) {
    case llvm::Instruction::FAdd:
    case llvm::Instruction::FSub: return operand_scales(0) && operand_scales(1);
    case llvm::Instruction::FDiv: return operand_scales(0);
    default: return llvm::any_of(instruction->operand_values(), scales);
  }
}

}  // namespace

bool may_decay(const llvm::PHINode& variable, const llvm::Value& next) {
  return scales_with_variables(&next, variable.getParent(), 0);
}

}  // namespace ferry::compiler::cpu
