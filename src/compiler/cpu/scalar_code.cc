#include "compiler/cpu/scalar_code.hpp"

#include <xmmintrin.h>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/cpu/emit/vector_math.hpp"
#include "compiler/cpu/prepare/common_cases.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/library/calls.hpp"
#include "compiler/library/libm.hpp"
#include "compiler/library/pinned_math.hpp"
#include "compiler/library/purity.hpp"

namespace ferry::compiler::cpu {
namespace {

/// Writes the function that stands for one of libm. It is never inlined, since its caller may have been built
/// for narrower registers.
class StandIn : llvm::IRBuilder<> {
 public:
  StandIn(const llvm::CallInst& model, const std::string& name, VectorUnit unit)
      : llvm::IRBuilder<>(model.getContext()),
        model_(model),
        unit_(unit),
        function_(*llvm::Function::Create(model.getFunctionType(), llvm::GlobalValue::InternalLinkage, name,
                                          model.getCalledFunction()->getParent())),
        arguments_(llvm::make_pointer_range(function_.args())) {
    function_.addFnAttr(llvm::Attribute::NoInline);
    function_.setDoesNotThrow();
    function_.setWillReturn();
    SetInsertPoint(new_block());
  }

  llvm::Function* pure() {
    function_.setDoesNotAccessMemory();
    function_.setSpeculatable();
    CreateRet(emit_for_one_lane(*this, model_, arguments_, unit_));
    return &function_;
  }

  /// libm sets errno and the flags, and gives the value too if the item has changed the mode or the traps.
  llvm::Function* watched() {
    llvm::Value* slot = CreateAlloca(getInt32Ty());
    const auto read_state = [&] {
      CreateIntrinsic(llvm::Intrinsic::x86_sse_stmxcsr, {slot});
      return CreateLoad(getInt32Ty(), slot);
    };
    llvm::Value* before = read_state();
    return_if(CreateICmpNE(CreateAnd(before, _MM_ROUND_MASK | _MM_MASK_MASK), getInt32(_MM_MASK_MASK)),
              [&] { return call_libm(); });
    llvm::Value* result = emit_for_one_lane(*this, model_, arguments_, unit_);
    // The result is stored only so that it is complete before the flags are read.
    CreateStore(result, new_slot(result->getType()), /*isVolatile=*/true);
    llvm::Value* is_quiet = CreateICmpEQ(read_state(), before);
    return_if(CreateAnd(is_quiet, createIsFPClass(result, llvm::fcNormal)), [&] { return result; });
    CreateStore(before, slot);
    CreateIntrinsic(llvm::Intrinsic::x86_sse_ldmxcsr, {slot});
    call_libm();
    CreateRet(result);
    return &function_;
  }

 private:
  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(Context, "", &function_); }

  llvm::Value* new_slot(llvm::Type* type) {
    return llvm::IRBuilder<>(&function_.front(), function_.front().begin()).CreateAlloca(type);
  }

  void return_if(llvm::Value* condition, llvm::function_ref<llvm::Value*()> result) {
    llvm::BasicBlock* yes = new_block();
    llvm::BasicBlock* no = new_block();
    CreateCondBr(condition, yes, no);
    SetInsertPoint(yes);
    CreateRet(result());
    SetInsertPoint(no);
  }

  llvm::Value* call_libm() {
    llvm::CallInst* call = CreateCall(
        function_.getParent()->getOrInsertFunction(libm_name(model_), model_.getFunctionType()), arguments_);
    call->addFnAttr(llvm::Attribute::NoBuiltin);
    return call;
  }

  const llvm::CallInst& model_;
  VectorUnit unit_;
  llvm::Function& function_;
  llvm::SmallVector<llvm::Value*> arguments_;
};

bool uses_complex_functions(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    return llvm::is_contained({"__divdc3", "csqrt", "cexp", "cabs", "carg"}, library_callee(instruction));
  });
}

/// LLVM lets fmin and fmax give either of two zeros. AVX-512's lanes put -0 below +0.
void order_zeros(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::Intrinsic::ID id = call != nullptr ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
    if (id != llvm::Intrinsic::maxnum && id != llvm::Intrinsic::minnum) continue;
    if (!call->getType()->getScalarType()->isDoubleTy() && !call->getType()->getScalarType()->isFloatTy())
      continue;
    call->setCalledFunction(llvm::Intrinsic::getOrInsertDeclaration(
        function.getParent(),
        id == llvm::Intrinsic::maxnum ? llvm::Intrinsic::maximumnum : llvm::Intrinsic::minimumnum,
        {call->getType()}));
  }
}

}  // namespace

VectorUnit find_vector_unit(const llvm::TargetMachine& machine) {
  const llvm::MCSubtargetInfo& processor = *machine.getMCSubtargetInfo();
  const unsigned bits = processor.checkFeatures("+avx512f,+avx512dq,+avx512bw,+avx512vl") ? 512
                        : processor.checkFeatures("+avx2")                                ? 256
                                                                                          : 128;
  return {.bits = bits, .prefetches_late = !machine.getTargetCPU().starts_with("znver")};
}

bool differs_from_native(const llvm::Function& function) {
  return uses_complex_functions(function) ||
         llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
           return is_pinned(instruction) || is_indirect_call(instruction);
         });
}

void call_libmvec(llvm::Function& function, VectorUnit unit, bool is_watched) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!is_pinned(instruction)) continue;
    auto& call = llvm::cast<llvm::CallInst>(instruction);
    const std::string name = (is_watched ? "ferry.watched_lane." : "ferry.lane.") + libm_name(call);
    llvm::Function* stand_in = function.getParent()->getFunction(name);
    if (stand_in == nullptr) {
      StandIn writer(call, name, unit);
      stand_in = is_watched ? writer.watched() : writer.pure();
    }
    call.setAttributes({});
    call.setCalledFunction(stand_in);
  }
}

void match_lanes(llvm::Module& module, VectorUnit unit, const llvm::Function* lanes) {
  const bool is_watched = watches_mathematics(module);
  for (llvm::Function* function : llvm::to_vector(llvm::make_pointer_range(module))) {
    if (unit.is_avx512()) order_zeros(*function);
    if (function == lanes) continue;
    // The other common cases are exact.
    if (uses_complex_functions(*function)) {
      expand_common_cases(*function, unit);
      pin_mathematics(*function);
    }
    call_libmvec(*function, unit, is_watched);
  }
}

void optimise_scalar_code(llvm::Module& module, llvm::TargetMachine& machine) {
  run_passes(module, machine, "globaldce");
  match_lanes(module, find_vector_unit(machine));
  run_passes(module, machine, "default<O3>", {.unroll = true, .vectorise = true});
}

}  // namespace ferry::compiler::cpu
