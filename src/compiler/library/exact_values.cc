#include "compiler/library/exact_values.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ferry::compiler {
namespace {

using llvm::Value;

class Corrector : llvm::IRBuilder<> {
 public:
  explicit Corrector(llvm::CallInst& call)
      : llvm::IRBuilder<>(call.getNextNode()),
        result_(call),
        argument_(call.getArgOperand(0)),
        is_float_(call.getType()->isFloatTy()) {}

  Value* cube_root() {
    Value* whole = nearest_whole(&result_);
    Value* is_cube = CreateAnd(CreateFCmpOEQ(CreateFMul(CreateFMul(whole, whole), whole), argument_),
                               CreateFCmpONE(whole, number(0)));
    return CreateSelect(is_cube, whole, &result_);
  }

  Value* logarithm() {
    Value* whole = nearest_whole(&result_);
    Value* is_near = CreateFCmpOLT(size_of(CreateFSub(&result_, whole)), number(is_float_ ? 1e-5 : 1e-13));
    return rarely(CreateAnd(is_near, has_exact_power(whole)), [&] {
      return CreateSelect(CreateFCmpOEQ(power_of_ten(whole), argument_), whole, &result_);
    });
  }

  Value* exponential() {
    return rarely(CreateAnd(CreateFCmpOEQ(nearest_whole(argument_), argument_), has_exact_power(argument_)),
                  [&] { return power_of_ten(argument_); });
  }

 private:
  Value* number(double value) const { return llvm::ConstantFP::get(result_.getType(), value); }
  Value* size_of(Value* x) { return CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x); }
  Value* has_exact_power(Value* whole) { return CreateFCmpOLE(size_of(whole), number(is_float_ ? 10 : 22)); }

  /// SSE2 has no instruction that rounds.
  Value* nearest_whole(Value* x) {
    Value* shift = number(is_float_ ? 0x1.8p23 : 0x1.8p52);
    return CreateFSub(CreateFAdd(x, shift), shift);
  }

  Value* power_of_ten(Value* whole) {
    Value* bits = CreateFPToSI(size_of(whole), getInt32Ty());
    Value* power = number(1);
    double factor = 10;
    for (unsigned bit = 1; bit <= 16; bit *= 2, factor *= factor) {
      power = CreateFMul(power, CreateSelect(CreateIsNull(CreateAnd(bits, bit)), number(1), number(factor)));
    }
    return CreateSelect(CreateFCmpOLT(whole, number(0)), CreateFDiv(number(1), power), power);
  }

  Value* rarely(Value* condition, llvm::function_ref<Value*()> correction) {
    llvm::BasicBlock* before = GetInsertBlock();
    llvm::Instruction* after = &*GetInsertPoint();
    llvm::Instruction* end = llvm::SplitBlockAndInsertIfThen(
        CreateFreeze(condition), after, false, llvm::MDBuilder(Context).createUnlikelyBranchWeights());
    SetInsertPoint(end);
    Value* corrected = correction();
    SetInsertPoint(after);
    llvm::PHINode* result = CreatePHI(result_.getType(), 2);
    result->addIncoming(&result_, before);
    result->addIncoming(corrected, end->getParent());
    return result;
  }

  llvm::CallInst& result_;
  Value* argument_;
  bool is_float_;
};

}  // namespace

void keep_exact_values(llvm::CallInst& call, llvm::StringRef name) {
  name.consume_back("f");
  if (name != "cbrt" && name != "log10" && name != "exp10") return;
  const auto uses = llvm::to_vector(llvm::make_pointer_range(call.uses()));
  call.setTailCallKind(llvm::CallInst::TCK_None);
  Corrector corrector(call);
  Value* result = name == "cbrt"    ? corrector.cube_root()
                  : name == "log10" ? corrector.logarithm()
                                    : corrector.exponential();
  for (llvm::Use* use : uses) use->set(result);
}

}  // namespace ferry::compiler
