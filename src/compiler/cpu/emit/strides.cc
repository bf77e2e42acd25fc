#include "compiler/cpu/emit/strides.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cpu/analyse/queue.hpp"

namespace ferry::compiler::cpu {
namespace {

std::int64_t stride_of(const GroupBuilder& builder, const llvm::Value* original) {
  return builder.plan.shape(original).stride;
}

llvm::Value* in_last_lane(GroupBuilder& builder, llvm::Value* original) {
  const std::int64_t span = stride_of(builder, original) * (builder.lanes - 1);
  llvm::Value* first = builder.scalar(original);
  return span == 0 ? first : builder.CreateAdd(first, llvm::ConstantInt::getSigned(first->getType(), span));
}

void require(GroupBuilder& builder, llvm::Value*& all, llvm::Value* condition) {
  if (condition == builder.getTrue()) return;
  condition = builder.CreateFreeze(condition);
  all = all == builder.getTrue() ? condition : builder.CreateAnd(all, condition);
}

llvm::Value* operands_are_exact(GroupBuilder& builder, const llvm::Instruction& original) {
  llvm::Value* all = builder.getTrue();
  for (llvm::Value* operand : original.operands()) require(builder, all, builder.is_exact(operand));
  return all;
}

/// Operands that do not wrap change an order at most once, so the first and the last lane speak for all.
template <class Comparison>
void require_no_wrap(GroupBuilder& builder, llvm::Value*& all, const Comparison& comparison) {
  const auto less = comparison.isSigned() ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT;
  for (llvm::Value* operand : {comparison.getOperand(0), comparison.getOperand(1)}) {
    if (stride_of(builder, operand) == 0) continue;
    require(
        builder, all,
        builder.CreateICmp(stride_of(builder, operand) > 0 ? less : llvm::CmpInst::getSwappedPredicate(less),
                           builder.scalar(operand), in_last_lane(builder, operand)));
  }
}

/// A quotient is the same in all lanes, and a remainder counts up, while the lanes lie in one row.
void add_row_or_column(GroupBuilder& builder, const llvm::Instruction& division, GroupValue& result) {
  llvm::Value* first = builder.scalar(division.getOperand(0));
  llvm::Value* last = in_last_lane(builder, division.getOperand(0));
  llvm::Value* length = builder.scalar(division.getOperand(1));
  llvm::Value* row = builder.CreateUDiv(first, length);
  llvm::Value* column = builder.CreateSub(first, builder.CreateMul(row, length));
  const bool is_quotient =
      division.getOpcode() == llvm::Instruction::UDiv || division.getOpcode() == llvm::Instruction::SDiv;
  result.scalar = is_quotient ? row : column;
  require(builder, result.is_exact, builder.CreateIsNotNeg(builder.CreateOr({first, last, length})));
  if (stride_of(builder, division.getOperand(0)) == 0) return;
  llvm::Value* taken =
      builder.CreateTrunc(read_queue(builder, builder.queue(), queue_taken), column->getType());
  require(builder, result.is_exact, builder.CreateICmpULE(builder.CreateAdd(column, taken), length));
}

/// An index that is clamped to an edge steps evenly while no lane is at that edge.
void add_clamped(GroupBuilder& builder, const llvm::Instruction& choice, GroupValue& result) {
  const unsigned first = llvm::isa<llvm::SelectInst>(choice) ? 1 : 0;
  llvm::Value* index = choice.getOperand(first);
  llvm::Value* edge = choice.getOperand(first + 1);
  const bool is_swapped = stride_of(builder, index) == 0;
  if (is_swapped) std::swap(index, edge);
  result.scalar = builder.scalar(index);
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&choice)) {
    const auto order = llvm::CmpInst::getNonStrictPredicate(extreme->getPredicate());
    for (llvm::Value* end : {result.scalar, in_last_lane(builder, index)}) {
      require(builder, result.is_exact, builder.CreateICmp(order, end, builder.scalar(edge)));
    }
    require_no_wrap(builder, result.is_exact, *extreme);
  } else {
    llvm::Value* condition = builder.scalar(choice.getOperand(0));
    require(builder, result.is_exact, is_swapped ? builder.CreateNot(condition) : condition);
  }
}

void add_arithmetic(GroupBuilder& builder, const llvm::Instruction& original, GroupValue& result) {
  const auto apply_to = [&](llvm::Value* first_operand) {
    llvm::Instruction* copy =
        builder.copy(original, [&](llvm::Value* operand) { return builder.scalar(operand); });
    copy->setOperand(0, first_operand);
    copy->dropPoisonGeneratingAnnotations();
    copy->dropUBImplyingAttrsAndMetadata();
    return copy;
  };
  llvm::Value* first = builder.scalar(original.getOperand(0));
  const auto* sum = llvm::dyn_cast<llvm::PossiblyDisjointInst>(&original);
  result.scalar = sum != nullptr && sum->isDisjoint()
                      ? builder.CreateAdd(first, builder.scalar(original.getOperand(1)))
                      : apply_to(first);

  const bool may_wrap =
      llvm::isa<llvm::SExtInst, llvm::ZExtInst, llvm::AShrOperator, llvm::LShrOperator>(original) ||
      original.getOpcode() == llvm::Instruction::And;
  if (may_wrap && stride_of(builder, original.getOperand(0)) != 0) {
    llvm::Value* last = apply_to(in_last_lane(builder, original.getOperand(0)));
    llvm::Value* span =
        llvm::ConstantInt::getSigned(last->getType(), stride_of(builder, &original) * (builder.lanes - 1));
    require(builder, result.is_exact, builder.CreateICmpEQ(builder.CreateSub(last, result.scalar), span));
  }
}

}  // namespace

GroupValue emit_stride(GroupBuilder& builder, const llvm::Instruction& original) {
  GroupValue result{.is_exact = operands_are_exact(builder, original)};
  if (original.isIntDivRem()) {
    add_row_or_column(builder, original, result);
  } else if (is_clamp(original, builder.plan.shapes)) {
    add_clamped(builder, original, result);
  } else {
    add_arithmetic(builder, original, result);
  }
  return result;
}

llvm::Value* emit_is_unanimous(GroupBuilder& builder, const llvm::ICmpInst& comparison) {
  llvm::Value* all = operands_are_exact(builder, comparison);
  llvm::Value* left = comparison.getOperand(0);
  llvm::Value* right = comparison.getOperand(1);
  if (stride_of(builder, left) == 0 && stride_of(builder, right) == 0) return all;
  if (comparison.isEquality()) {
    if (stride_of(builder, left) < stride_of(builder, right)) std::swap(left, right);
    // No lane is equal if the gap is wider than what the lanes close of it, whatever wraps.
    llvm::Value* gap = builder.CreateSub(builder.scalar(right), builder.scalar(left));
    const std::int64_t span = (stride_of(builder, left) - stride_of(builder, right)) * (builder.lanes - 1);
    if (span != 0)
      require(builder, all, builder.CreateICmpUGT(gap, llvm::ConstantInt::get(gap->getType(), span)));
    return all;
  }
  const auto order = comparison.getPredicate();
  const auto holds = [&](llvm::Value* a, llvm::Value* b) { return builder.CreateICmp(order, a, b); };
  require(builder, all,
          builder.CreateICmpEQ(holds(builder.scalar(left), builder.scalar(right)),
                               holds(in_last_lane(builder, left), in_last_lane(builder, right))));
  require_no_wrap(builder, all, comparison);
  return all;
}

}  // namespace ferry::compiler::cpu
