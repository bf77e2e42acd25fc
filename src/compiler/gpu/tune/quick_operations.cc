// Newton's method, and then Markstein's correction by an exact remainder. Whether the last bit is right for
// the hardest operands depends on the low half of the first guess, so that is the one that ptxas takes.
#include "compiler/gpu/tune/quick_operations.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

namespace intrinsic = llvm::Intrinsic;
using llvm::Value;

constexpr std::uint32_t root_bias = 0x03500000;
constexpr std::uint32_t reciprocal_bias = 0x00300402;

bool is_root(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr && call->getIntrinsicID() == intrinsic::sqrt;
}

class Writer {
 public:
  Writer(llvm::Instruction& operation, const RoughArithmetic* rough)
      : builder_(&operation), type_(operation.getType()), is_double_(type_->isDoubleTy()), rough_(rough) {}

  Value* reciprocal(Value* divisor) {
    return refined_reciprocal(divisor, builder_.CreateAdd(top(divisor), builder_.getInt32(reciprocal_bias)));
  }

  Value* quotient(Value* dividend, Value* divisor) {
    Value* inverse = refined_reciprocal(divisor, builder_.getInt32(1));
    Value* guess = builder_.CreateFMul(dividend, inverse);
    return fused(inverse, less_product(dividend, divisor, guess), guess);
  }

  Value* root(Value* square) {
    Value* inverse = builder_.CreateIntrinsic(
        is_double_ ? rough_->inverse_root_of_double : rough_->inverse_root_of_float, {square});
    Value* half = nullptr;
    if (is_double_) {
      inverse = join(top(inverse), builder_.CreateSub(top(square), builder_.getInt32(root_bias)));
      Value* error = less_product(number(1), square, builder_.CreateFMul(inverse, inverse));
      inverse = fused(fused(error, number(0.375), number(0.5)), builder_.CreateFMul(inverse, error), inverse);
      // Lowering the exponent spares the busiest unit a multiplication.
      half = join(builder_.CreateSub(top(inverse), builder_.getInt32(1 << 20)),
                  builder_.CreateTrunc(bits(inverse), builder_.getInt32Ty()));
    } else {
      half = builder_.CreateFMul(inverse, number(0.5));
    }
    Value* guess = builder_.CreateFMul(square, inverse);
    return fused(less_product(square, guess, guess), half, guess);
  }

  Value* suits_root(Value* square) {
    const std::uint32_t least = top_of_power(is_double_ ? -970 : -101);
    return builder_.CreateICmpULT(builder_.CreateSub(top(square), builder_.getInt32(least)),
                                  builder_.getInt32(top_of_power(is_double_ ? 1024 : 128) - least));
  }

  Value* suits_reciprocal(Value* divisor) {
    return builder_.CreateAnd(is_normal(divisor), is_not_huge(divisor));
  }

  /// The remainder of a tiny dividend is not exact. Any other trouble shows in the quotient.
  Value* suits_quotient(Value* dividend, Value* divisor, Value* quotient) {
    return builder_.CreateAnd({is_not_huge(divisor),
                               compare(llvm::CmpInst::FCMP_OGE, dividend, is_double_ ? -968 : -100),
                               is_normal(quotient)});
  }

  Value* or_not_a_number(Value* condition, Value* value) {
    return builder_.CreateSelect(condition, value, llvm::ConstantFP::getNaN(type_));
  }

  Value* copy(llvm::Instruction& operation) { return builder_.Insert(operation.clone()); }

 private:
  Value* number(double value) const { return llvm::ConstantFP::get(type_, value); }
  Value* fused(Value* a, Value* b, Value* c) { return builder_.CreateFMA(a, b, c); }
  Value* less_product(Value* from, Value* a, Value* b) { return fused(builder_.CreateFNeg(a), b, from); }

  Value* bits(Value* real) { return builder_.CreateBitCast(real, builder_.getIntNTy(is_double_ ? 64 : 32)); }
  /// The 32 bits that hold the exponent.
  Value* top(Value* real) {
    return builder_.CreateTrunc(builder_.CreateLShr(bits(real), is_double_ ? 32 : 0), builder_.getInt32Ty());
  }
  Value* join(Value* high, Value* low) {
    llvm::Type* wide = builder_.getInt64Ty();
    return builder_.CreateBitCast(builder_.CreateOr(builder_.CreateShl(builder_.CreateZExt(high, wide), 32),
                                                    builder_.CreateZExt(low, wide)),
                                  type_);
  }

  std::uint32_t top_of_power(int exponent) const {
    return is_double_ ? (exponent + 1023) << 20 : (exponent + 127) << 23;
  }

  /// Compares a magnitude with 2^exponent, as floats, since that costs least. So a double from 2^1017 up is
  /// taken for NaN, and fails.
  Value* compare(llvm::CmpInst::Predicate relation, Value* real, int exponent) {
    const auto as_float = [&](Value* word) { return builder_.CreateBitCast(word, builder_.getFloatTy()); };
    const intrinsic::ID magnitude = rough_ != nullptr ? rough_->magnitude : intrinsic::fabs;
    return builder_.CreateFCmp(relation, builder_.CreateUnaryIntrinsic(magnitude, as_float(top(real))),
                               as_float(builder_.getInt32(top_of_power(exponent))));
  }
  Value* is_normal(Value* real) { return compare(llvm::CmpInst::FCMP_OGT, real, is_double_ ? -1000 : -124); }
  Value* is_not_huge(Value* real) { return compare(llvm::CmpInst::FCMP_OLT, real, is_double_ ? 1000 : 124); }

  Value* refined_reciprocal(Value* divisor, Value* low_half) {
    Value* inverse = builder_.CreateIntrinsic(
        is_double_ ? rough_->reciprocal_of_double : rough_->reciprocal_of_float, {divisor});
    if (is_double_) {
      inverse = join(top(inverse), low_half);
      Value* error = less_product(number(1), divisor, inverse);
      inverse = fused(inverse, fused(error, error, error), inverse);
    }
    return fused(inverse, less_product(number(1), divisor, inverse), inverse);
  }

  llvm::IRBuilder<> builder_;
  llvm::Type* type_;
  bool is_double_;
  const RoughArithmetic* rough_;
};

}  // namespace

bool has_quick_form(const llvm::Instruction& instruction) {
  // With fast-math flags, LLVM has quicker forms still.
  return (instruction.getOpcode() == llvm::Instruction::FDiv || is_root(instruction)) &&
         (instruction.getType()->isDoubleTy() || instruction.getType()->isFloatTy()) &&
         !instruction.hasApproxFunc() && !instruction.hasAllowReciprocal();
}

QuickResult write_quick_form(llvm::Instruction& operation, const RoughArithmetic* rough) {
  Writer writer(operation, rough);
  Value* first = operation.getOperand(0);
  Value* second = operation.getOperand(1);
  Value* const exact = rough != nullptr ? nullptr : writer.copy(operation);
  QuickResult quick{exact, nullptr};
  if (is_root(operation)) {
    if (exact == nullptr) quick.value = writer.root(first);
    quick.is_right = writer.suits_root(first);
  } else if (match(first, llvm::PatternMatch::m_FPOne())) {
    if (exact == nullptr) quick.value = writer.reciprocal(second);
    quick.is_right = writer.suits_reciprocal(second);
  } else {
    if (exact == nullptr) quick.value = writer.quotient(first, second);
    quick.is_right = writer.suits_quotient(first, second, quick.value);
  }
  if (exact != nullptr) quick.value = writer.or_not_a_number(quick.is_right, exact);
  return quick;
}

}  // namespace ferry::compiler
