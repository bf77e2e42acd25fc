#include "compiler/ir/fusion.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace ferry::compiler {
namespace {

constexpr std::size_t longest_waiting_loop = 20;  // instructions; a longer one has other work meanwhile

/// The types for which a function's processor has a fused instruction.
class FusedTypes {
 public:
  /// Clang lists every feature, also those that -march or another feature implies.
  explicit FusedTypes(const llvm::Function& function) {
    for (const llvm::StringRef feature :
         llvm::split(function.getFnAttribute("target-features").getValueAsString(), ',')) {
      usual_ |= feature == "+fma" || feature == "+fma4";
      half_ |= feature == "+avx512fp16";
    }
  }

  bool contains(const llvm::Type* type) const {
    type = type->getScalarType();
    return type->isHalfTy() ? half_ : usual_ && (type->isFloatTy() || type->isDoubleTy());
  }

 private:
  bool usual_ = false;
  bool half_ = false;
};

void settle(llvm::IntrinsicInst& call, bool fused) {
  llvm::IRBuilder<> builder(&call);
  builder.setFastMathFlags(call.getFastMathFlags());
  if (const auto* strict = llvm::dyn_cast<llvm::ConstrainedFPIntrinsic>(&call)) {
    builder.setIsFPConstrained(true);
    builder.setDefaultConstrainedRounding(*strict->getRoundingMode());
    builder.setDefaultConstrainedExcept(*strict->getExceptionBehavior());
  }
  llvm::Value* left = call.getArgOperand(0);
  llvm::Value* right = call.getArgOperand(1);
  llvm::Value* addend = call.getArgOperand(2);
  builder.CollectMetadataToCopy(&call, {call.getContext().getMDKindID(optional_fusion_mark)});
  call.replaceAllUsesWith(fused ? builder.CreateFMA(left, right, addend)
                                : builder.CreateFAdd(builder.CreateFMul(left, right), addend));
  call.eraseFromParent();
}

}  // namespace

void settle_fusion(llvm::Function& function) {
  if (!function.hasFnAttribute("target-features")) return;
  const FusedTypes fused(function);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::FPMathOperator>(instruction)) continue;
    const bool may_fuse = fused.contains(instruction.getType());
    if (!may_fuse) instruction.setHasAllowContract(false);
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr && (call->getIntrinsicID() == llvm::Intrinsic::fmuladd ||
                            call->getIntrinsicID() == llvm::Intrinsic::experimental_constrained_fmuladd)) {
      settle(*call, may_fuse);
    }
  }
}

bool unfuse_running_sums(llvm::Function& function) {
  bool has_parted = false;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::fma ||
        !call->hasMetadata(optional_fusion_mark))
      continue;
    const auto* sum = llvm::dyn_cast<llvm::PHINode>(call->getArgOperand(2));
    if (sum != nullptr && sum->getParent() == call->getParent() &&
        llvm::is_contained(sum->incoming_values(), call) &&
        call->getParent()->size() <= longest_waiting_loop) {
      settle(*call, false);
      has_parted = true;
    }
  }
  return has_parted;
}

}  // namespace ferry::compiler
