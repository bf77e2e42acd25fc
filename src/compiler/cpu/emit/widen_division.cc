#include "compiler/cpu/emit/widen_division.hpp"

#include <llvm/IR/InlineAsm.h>

namespace ferry::compiler::cpu {
namespace {

/// Raises SIGFPE, as native code would, if an active lane's quotient does not exist.
void emit_division_fault(GroupBuilder& builder, llvm::Value* dividend, llvm::Value* divisor, bool is_signed) {
  llvm::Value* is_bad = builder.CreateIsNull(divisor);
  llvm::Type* type = divisor->getType();
  if (is_signed && type->getScalarSizeInBits() >= 32) {
    llvm::Value* is_least = builder.CreateICmpEQ(
        dividend, llvm::ConstantInt::get(type, llvm::APInt::getSignMask(type->getScalarSizeInBits())));
    is_bad = builder.CreateOr(is_bad,
                              builder.CreateAnd(is_least, builder.CreateIsNull(builder.CreateNot(divisor))));
  }
  const auto divide_by_zero = [&]() -> llvm::Value* {
    builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false),
                                            "xorl %ecx, %ecx; divl %ecx", "~{eax},~{ecx},~{edx},~{flags}",
                                            /*hasSideEffects=*/true));
    return nullptr;
  };
  llvm::Value* any_is_bad = builder.any(builder.CreateAnd(builder.mask, builder.CreateFreeze(is_bad)));
  builder.if_else(builder.CreateNot(any_is_bad), [] { return nullptr; }, divide_by_zero);
}

/// A quotient of 32-bit integers that is not whole is further from a whole number than a double's rounding
/// error, so this is exact.
llvm::Value* divide_short(GroupBuilder& builder, llvm::Value* dividend, llvm::Value* divisor,
                          bool is_signed) {
  llvm::Type* real = builder.wide_type(builder.getDoubleTy());
  const auto to_real = is_signed ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP;
  llvm::Value* ratio = builder.CreateFDiv(builder.CreateCast(to_real, dividend, real),
                                          builder.CreateCast(to_real, divisor, real));
  return builder.CreateCast(is_signed ? llvm::Instruction::FPToSI : llvm::Instruction::FPToUI, ratio,
                            dividend->getType());
}

/// Of unsigned 64-bit integers. The reciprocal is too small by more than all rounding errors, so no estimate
/// is too large. The first leaves a quotient of about 2^17 at most, and the second one of 0 or 1.
llvm::Value* divide_long(GroupBuilder& builder, llvm::Value* dividend, llvm::Value* divisor,
                         bool wants_quotient) {
  llvm::Type* type = dividend->getType();
  llvm::Type* real = builder.wide_type(builder.getDoubleTy());
  llvm::Value* reciprocal =
      builder.CreateFDiv(llvm::ConstantFP::get(real, 1 - 0x1p-48), builder.CreateUIToFP(divisor, real));
  llvm::Value* quotient = llvm::Constant::getNullValue(type);
  llvm::Value* rest = dividend;
  for (int step = 0; step < 2; ++step) {
    llvm::Value* estimate =
        builder.CreateFPToUI(builder.CreateFMul(builder.CreateUIToFP(rest, real), reciprocal), type);
    quotient = builder.CreateAdd(quotient, estimate);
    rest = builder.CreateSub(rest, builder.CreateMul(estimate, divisor));
  }
  llvm::Value* is_short = builder.CreateICmpUGE(rest, divisor);
  return wants_quotient ? builder.CreateAdd(quotient, builder.CreateZExt(is_short, type))
                        : builder.CreateSelect(is_short, builder.CreateSub(rest, divisor), rest);
}

}  // namespace

llvm::Value* widen_division(GroupBuilder& builder, const llvm::BinaryOperator& division) {
  const auto opcode = division.getOpcode();
  const bool is_signed = opcode == llvm::Instruction::SDiv || opcode == llvm::Instruction::SRem;
  const bool wants_quotient = opcode == llvm::Instruction::SDiv || opcode == llvm::Instruction::UDiv;
  llvm::Value* dividend = builder.wide(division.getOperand(0));
  llvm::Value* divisor = builder.wide(division.getOperand(1));
  const unsigned bits = division.getType()->getScalarSizeInBits();
  const bool is_long = bits == 64 && builder.plan.unit.is_avx512();
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(division.getOperand(1));
  if (constant != nullptr && !constant->isMinusOne() && (!is_long || constant->getValue().isPowerOf2())) {
    return builder.CreateBinOp(opcode, dividend, divisor);
  }
  if (bits > 32 && !is_long) {
    return builder.CreateBinOp(
        opcode, dividend,
        builder.blend(builder.mask, divisor, llvm::ConstantInt::get(divisor->getType(), 1)));
  }

  emit_division_fault(builder, dividend, divisor, is_signed);
  if (!is_long) {
    llvm::Value* quotient = divide_short(builder, dividend, divisor, is_signed);
    return wants_quotient ? quotient : builder.CreateSub(dividend, builder.CreateMul(quotient, divisor));
  }
  if (!is_signed) return divide_long(builder, dividend, divisor, wants_quotient);
  const auto size_of = [&](llvm::Value* value) {
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::abs, value, builder.getFalse());
  };
  llvm::Value* size = divide_long(builder, size_of(dividend), size_of(divisor), wants_quotient);
  llvm::Value* sign = wants_quotient ? builder.CreateXor(dividend, divisor) : dividend;
  return builder.CreateSelect(builder.CreateIsNeg(sign), builder.CreateNeg(size), size);
}

}  // namespace ferry::compiler::cpu
