#include "compiler/cpu/emit/invariant_division.hpp"

namespace ferry::compiler::cpu {
namespace {

// The divider works beside the other units, so this much other work hides it.
constexpr unsigned operations_per_division = 20;

llvm::Value* is_moderate(GroupBuilder& builder, llvm::Value* value) {
  llvm::Value* size = builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
  return builder.CreateAnd(builder.CreateFCmpOGE(size, llvm::ConstantFP::get(size->getType(), 0x1p-400)),
                           builder.CreateFCmpOLE(size, llvm::ConstantFP::get(size->getType(), 0x1p400)));
}

}  // namespace

bool is_invariant_division(const Plan& plan, const llvm::Instruction& instruction) {
  if (!plan.unit.is_avx512() || instruction.getOpcode() != llvm::Instruction::FDiv ||
      !instruction.getType()->isDoubleTy()) {
    return false;
  }
  const llvm::Loop* loop = plan.order.loops().getLoopFor(instruction.getParent());
  if (loop == nullptr || !loop->isInnermost() || !loop->isLoopInvariant(instruction.getOperand(1)))
    return false;

  unsigned operations = 0;
  unsigned divisions = 0;
  for (const llvm::BasicBlock* block : loop->blocks()) {
    for (const llvm::Instruction& other : *block) {
      const Form form = plan.form(other);
      if (form == Form::vector_math || form == Form::lane_by_lane || form == Form::scattered) return false;
      if (form == Form::wide) ++(other.getOpcode() == llvm::Instruction::FDiv ? divisions : operations);
    }
  }
  return operations < operations_per_division * divisions;
}

llvm::Value* emit_invariant_division(GroupBuilder& builder, llvm::Value* dividend, llvm::Value* divisor) {
  // LLVM moves all that depends only on the divisor out of the loop.
  llvm::Value* one = llvm::ConstantFP::get(divisor->getType(), 1);
  llvm::Value* negated = builder.CreateFNeg(divisor);
  llvm::Value* reciprocal = builder.CreateFDiv(one, divisor);
  llvm::Value* reciprocal_rest = builder.CreateFMul(builder.CreateFMA(negated, reciprocal, one), reciprocal);

  llvm::Value* is_zero = builder.CreateFCmpOEQ(dividend, llvm::ConstantFP::get(dividend->getType(), 0));
  llvm::Value* is_safe = builder.CreateAnd(builder.CreateOr(is_zero, is_moderate(builder, dividend)),
                                           is_moderate(builder, divisor));
  const auto multiply = [&] {
    llvm::Value* estimate =
        builder.CreateFMA(dividend, reciprocal, builder.CreateFMul(dividend, reciprocal_rest));
    llvm::Value* quotient =
        builder.CreateFMA(builder.CreateFMA(estimate, negated, dividend), reciprocal, estimate);
    // The sums would lose the sign of a zero.
    return builder.CreateSelect(is_zero, builder.CreateFMul(dividend, reciprocal), quotient);
  };
  // The side effect keeps LLVM from doing the division ahead of the branch.
  const auto divide = [&] {
    builder.CreateIntrinsic(llvm::Intrinsic::sideeffect, {});
    return builder.CreateFDiv(dividend, divisor);
  };
  return builder.if_else(
      builder.all(builder.CreateOr(builder.CreateFreeze(is_safe), builder.CreateNot(builder.mask))), multiply,
      divide);
}

}  // namespace ferry::compiler::cpu
