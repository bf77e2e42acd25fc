#include "compiler/gpu/stops/divisions.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/gpu/stops/needless_stops.hpp"

namespace ferry::compiler {
namespace {

bool may_overflow(const llvm::Instruction& division) {
  return (division.getOpcode() == llvm::Instruction::SDiv ||
          division.getOpcode() == llvm::Instruction::SRem) &&
         !llvm::computeKnownBits(division.getOperand(0), division.getDataLayout()).isNonNegative();
}

llvm::Value* would_trap(llvm::Instruction& division) {
  llvm::IRBuilder<> builder(&division);
  llvm::Type* type = division.getType();
  llvm::Value* divisor = division.getOperand(1);
  llvm::Value* traps = builder.CreateIsNull(divisor);
  if (may_overflow(division)) {
    llvm::Value* lowest =
        llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(
        traps, builder.CreateAnd(builder.CreateICmpEQ(builder.CreateFreeze(division.getOperand(0)), lowest),
                                 builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type))));
  }
  return type->isVectorTy() ? builder.CreateOrReduce(traps) : traps;
}

void narrow_if_small(Job& job, llvm::BinaryOperator& division) {
  if (!division.isIntDivRem() ||
      llvm::computeKnownBits(division.getOperand(0), division.getDataLayout()).countMaxActiveBits() > 32 ||
      !guard_narrow(job, *division.getOperand(1))) {
    return;
  }
  llvm::IRBuilder<> builder(&division);
  const auto narrow = [&](unsigned k) {
    return builder.CreateTrunc(division.getOperand(k), builder.getInt32Ty());
  };
  const bool is_quotient =
      division.getOpcode() == llvm::Instruction::UDiv || division.getOpcode() == llvm::Instruction::SDiv;
  division.replaceAllUsesWith(
      builder.CreateZExt(builder.CreateBinOp(is_quotient ? llvm::Instruction::UDiv : llvm::Instruction::URem,
                                             narrow(0), narrow(1)),
                         division.getType()));
  division.eraseFromParent();
}

llvm::Value* untruncated(llvm::Value* value) {
  const auto* truncation = llvm::dyn_cast<llvm::TruncInst>(value);
  return truncation != nullptr ? truncation->getOperand(0) : value;
}

/// x, if the sum is x / y * y + x % y. That holds in any narrower type too.
llvm::Value* rejoined(llvm::Value* product, llvm::Value* rest) {
  namespace pattern = llvm::PatternMatch;
  auto* remainder = llvm::dyn_cast<llvm::BinaryOperator>(untruncated(rest));
  if (remainder == nullptr || !match(remainder, pattern::m_IRem(pattern::m_Value(), pattern::m_Value())))
    return nullptr;
  llvm::Value* whole = remainder->getOperand(0);
  llvm::Value* divisor = remainder->getOperand(1);
  const unsigned division =
      remainder->getOpcode() == llvm::Instruction::URem ? llvm::Instruction::UDiv : llvm::Instruction::SDiv;
  const auto quotient = pattern::m_BinOp(division, pattern::m_Specific(whole), pattern::m_Specific(divisor));
  llvm::Value* factor = nullptr;
  return match(untruncated(product),
               pattern::m_c_Mul(pattern::m_TruncOrSelf(quotient), pattern::m_Value(factor))) &&
                 (untruncated(factor) == divisor ||
                  match(divisor, pattern::m_ZExtOrSExt(pattern::m_Specific(factor))))
             ? whole
             : nullptr;
}

}  // namespace

bool rejoin_indices(llvm::Function& item) {
  bool changed = false;
  for (llvm::Instruction& sum : llvm::instructions(item)) {
    if (sum.getOpcode() != llvm::Instruction::Add) continue;
    for (const unsigned k : {0, 1}) {
      llvm::Value* whole = rejoined(sum.getOperand(k), sum.getOperand(1 - k));
      if (whole == nullptr) continue;
      sum.replaceAllUsesWith(llvm::IRBuilder<>(&sum).CreateTrunc(whole, sum.getType()));
      changed = true;
    }
  }
  return changed;
}

void narrow_divisions(Job& job) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(*job.item))) {
    if (auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&instruction))
      narrow_if_small(job, *operation);
  }
}

void check_divisions(Job& job) {
  std::vector<llvm::Instruction*> divisions;
  for (llvm::Function& function : job.module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.isIntDivRem() && !llvm::isSafeToSpeculativelyExecute(&instruction))
        divisions.push_back(&instruction);
    }
  }
  for (llvm::Instruction* division : divisions) {
    llvm::Value& divisor = *division->getOperand(1);
    if (guard_unequal(job, divisor, 0) &&
        (!may_overflow(*division) || guard_unequal(job, divisor, ~std::uint64_t{0})))
      continue;
    llvm::Instruction* trap = llvm::SplitBlockAndInsertIfThen(would_trap(*division), division, true);
    replace_with_stop(*trap, abi::StopReason::bad_division, site_of(job, *division));
  }
}

}  // namespace ferry::compiler
