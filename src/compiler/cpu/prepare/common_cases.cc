#include "compiler/cpu/prepare/common_cases.hpp"

#include <cmath>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

struct Expansion {
  Value* result = nullptr;  // null if the instruction has no common case
  Value* is_right = nullptr;
};

class Expander : llvm::IRBuilder<> {
 public:
  explicit Expander(llvm::Instruction& original) : llvm::IRBuilder<>(&original), original_(original) {}

  Expansion expand(VectorUnit unit) {
    llvm::StringRef name = library_callee(original_);
    if (name.consume_front("llvm.")) name = name.split('.').first;
    llvm::Type* real = getDoubleTy();
    llvm::Type* single = getFloatTy();
    llvm::Type* complex = llvm::StructType::get(real, real);
    if (original_.getOpcode() == llvm::Instruction::FRem || name == "fmod" || name == "fmodf") {
      const bool fits = has_type(real, {real, real}) || has_type(single, {single, single});
      return fits && unit.has_fma() ? remainder() : Expansion();
    }
    if (name == "ldexp" && has_type(real, {real, getInt32Ty()})) return scaled();
    if (has_type(getInt64Ty(), {real}) || has_type(getInt64Ty(), {single})) {
      name.consume_back("f");
      if (name == "lround" || name == "llround") return rounded(intrinsic::round);
      if ((name == "lrint" || name == "llrint") && unit.has_rounding()) return rounded(intrinsic::rint);
    }
    if (name == "__divdc3" && has_type(complex, {real, real, real, real})) return complex_quotient();
    if (name == "csqrt" && has_type(complex, {real, real})) return complex_root();
    if (name == "cexp" && has_type(complex, {real, real})) return complex_exponential();
    if (name == "cabs" && has_type(real, {real, real})) return {hypot(operand(0), operand(1)), getTrue()};
    if (name == "carg" && has_type(real, {real, real})) {
      return {CreateBinaryIntrinsic(intrinsic::atan2, operand(1), operand(0)), getTrue()};
    }
    return {};
  }

 private:
  bool has_type(llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters) const {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&original_);
    if (call == nullptr) return original_.getType() == result;
    return call->getFunctionType() == llvm::FunctionType::get(result, parameters, false);
  }
  Value* operand(unsigned index) const { return original_.getOperand(index); }
  Value* number(double value) const { return llvm::ConstantFP::get(operand(0)->getType(), value); }
  Value* size_of(Value* x) { return CreateUnaryIntrinsic(intrinsic::fabs, x); }
  Value* is_below(Value* x, double limit) { return CreateFCmpOLT(size_of(x), number(limit)); }
  Value* is_zero(Value* x) { return CreateFCmpOEQ(x, number(0)); }
  /// Products of four such numbers neither overflow nor underflow.
  Value* is_moderate(Value* x) {
    return CreateAnd(is_below(x, 0x1p250), CreateOr(is_zero(x), CreateNot(is_below(x, 0x1p-250))));
  }
  Value* is_moderate_and_not_zero(Value* real, Value* imaginary) {
    return CreateAnd(
        {is_moderate(real), is_moderate(imaginary), CreateNot(CreateAnd(is_zero(real), is_zero(imaginary)))});
  }
  Value* pair(Value* real, Value* imaginary) {
    return CreateInsertValue(CreateInsertValue(llvm::PoisonValue::get(original_.getType()), real, 0),
                             imaginary, 1);
  }
  Value* hypot(Value* x, Value* y) {
    llvm::CallInst* call = CreateCall(
        original_.getModule()->getOrInsertFunction("hypot", x->getType(), x->getType(), y->getType()),
        {x, y});
    if (!original_.mayWriteToMemory()) call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    return call;
  }

  /// Rounding can make the quotient one too large, never too small. The fused remainder is exact either way.
  Expansion remainder() {
    Value* x = size_of(operand(0));
    Value* y = size_of(operand(1));
    Value* quotient = CreateUnaryIntrinsic(intrinsic::trunc, CreateFDiv(x, y));
    Value* rest = CreateFMA(CreateFNeg(quotient), y, x);
    rest = CreateSelect(CreateFCmpOLT(rest, number(0)), CreateFAdd(rest, y), rest);
    return {
        CreateCopySign(rest, operand(0)),
        CreateAnd(is_below(quotient, x->getType()->isFloatTy() ? 0x1p23 : 0x1p52), is_below(y, INFINITY))};
  }

  Expansion scaled() {
    Value* exponent = CreateAdd(CreateSExt(operand(1), getInt64Ty()), getInt64(1023));
    return {CreateFMul(operand(0), CreateBitCast(CreateShl(exponent, 52), getDoubleTy())),
            CreateICmpULT(CreateSub(exponent, getInt64(1)), getInt64(2046))};
  }

  Expansion rounded(intrinsic::ID rounding) {
    return {CreateFPToSI(CreateUnaryIntrinsic(rounding, operand(0)), getInt64Ty()),
            is_below(operand(0), 0x1p62)};
  }

  /// Smith's method, as libgcc has it.
  Expansion complex_quotient() {
    Value* a = operand(0);
    Value* b = operand(1);
    Value* is_steep = CreateFCmpOLT(size_of(operand(2)), size_of(operand(3)));
    Value* small = CreateSelect(is_steep, operand(2), operand(3));
    Value* large = CreateSelect(is_steep, operand(3), operand(2));
    Value* ratio = CreateFDiv(small, large);
    Value* divisor = CreateFAdd(CreateFMul(small, ratio), large);
    Value* scaled_a = CreateFMul(a, ratio);
    Value* scaled_b = CreateFMul(b, ratio);
    Value* real = CreateSelect(is_steep, CreateFAdd(scaled_a, b), CreateFAdd(scaled_b, a));
    Value* imaginary = CreateSelect(is_steep, CreateFSub(scaled_b, a), CreateFSub(b, scaled_a));
    return {pair(CreateFDiv(real, divisor), CreateFDiv(imaginary, divisor)),
            CreateAnd({is_moderate(a), is_moderate(b), is_moderate_and_not_zero(operand(2), operand(3))})};
  }

  Expansion complex_root() {
    Value* x = operand(0);
    Value* y = operand(1);
    Value* modulus = CreateSelect(is_zero(y), size_of(x), hypot(x, y));
    Value* large =
        CreateUnaryIntrinsic(intrinsic::sqrt, CreateFMul(number(0.5), CreateFAdd(modulus, size_of(x))));
    Value* small = CreateFMul(number(0.5), CreateFDiv(size_of(y), large));
    Value* is_right_half = CreateFCmpOGT(x, number(0));
    return {pair(CreateSelect(is_right_half, large, small),
                 CreateCopySign(CreateSelect(is_right_half, small, large), y)),
            is_moderate_and_not_zero(x, y)};
  }

  Expansion complex_exponential() {
    Value* modulus = CreateUnaryIntrinsic(intrinsic::exp, operand(0));
    Value* sine =
        CreateSelect(is_zero(operand(1)), operand(1), CreateUnaryIntrinsic(intrinsic::sin, operand(1)));
    return {pair(CreateFMul(modulus, CreateUnaryIntrinsic(intrinsic::cos, operand(1))),
                 CreateFMul(modulus, sine)),
            CreateAnd(is_below(operand(0), 700), is_below(operand(1), INFINITY))};
  }

  llvm::Instruction& original_;
};

void keep_as_fallback(llvm::Instruction& original, const Expansion& expansion) {
  llvm::BasicBlock* before = original.getParent();
  llvm::Instruction* after = original.getNextNode();
  original.moveBefore(
      llvm::SplitBlockAndInsertIfElse(expansion.is_right, after->getIterator(), false,
                                      llvm::MDBuilder(original.getContext()).createLikelyBranchWeights())
          ->getIterator());
  llvm::PHINode* result = llvm::PHINode::Create(original.getType(), 2, "", after->getIterator());
  original.replaceAllUsesWith(result);
  result->addIncoming(expansion.result, before);
  result->addIncoming(&original, original.getParent());
}

}  // namespace

void expand_common_cases(llvm::Function& body, VectorUnit unit) {
  for (llvm::Instruction* original : llvm::to_vector(llvm::make_pointer_range(llvm::instructions(body)))) {
    if (!llvm::isa<llvm::CallInst, llvm::BinaryOperator>(original)) continue;
    const Expansion expansion = Expander(*original).expand(unit);
    if (expansion.result != nullptr) keep_as_fallback(*original, expansion);
  }
}

}  // namespace ferry::compiler::cpu
