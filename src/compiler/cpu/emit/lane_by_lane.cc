#include "compiler/cpu/emit/lane_by_lane.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/cpu/analyse/lane_types.hpp"
#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

llvm::Value* get_lane(GroupBuilder& builder, llvm::Value* wide, unsigned lane, llvm::Type* type) {
  if (!has_fields(*type)) return builder.CreateExtractElement(wide, lane);
  llvm::Value* value = llvm::PoisonValue::get(type);
  for (unsigned field = 0; field < count_fields(*type); ++field) {
    value = builder.set_field(
        value, field, get_lane(builder, builder.get_field(wide, field), lane, field_type(*type, field)));
  }
  return value;
}

llvm::Value* set_lane(GroupBuilder& builder, llvm::Value* wide, unsigned lane, llvm::Value* value) {
  if (!has_fields(*value->getType())) return builder.CreateInsertElement(wide, value, lane);
  for (unsigned field = 0; field < count_fields(*value->getType()); ++field) {
    wide = builder.set_field(
        wide, field,
        set_lane(builder, builder.get_field(wide, field), lane, builder.get_field(value, field)));
  }
  return wide;
}

/// An array on the stack with one element for each lane.
class LaneBuffer {
 public:
  LaneBuffer(GroupBuilder& builder, llvm::Type* type)
      : builder_(builder), type_(type), array_(builder.new_slot(llvm::ArrayType::get(type, builder.lanes))) {}

  llvm::Value* address(llvm::Value* lane) const { return builder_.CreateGEP(type_, array_, lane); }

  void store_all(llvm::Value* wide) const {
    if (is_machine_element(*type_)) {
      builder_.CreateAlignedStore(wide, array_, array_->getAlign());
      return;
    }
    for (unsigned lane = 0; lane < builder_.lanes; ++lane) {
      builder_.CreateStore(get_lane(builder_, wide, lane, type_), address(builder_.getInt64(lane)));
    }
  }

  llvm::Value* load_all() const {
    llvm::Value* wide = llvm::PoisonValue::get(builder_.wide_type(type_));
    if (is_machine_element(*type_)) {
      return builder_.CreateAlignedLoad(wide->getType(), array_, array_->getAlign());
    }
    for (unsigned lane = 0; lane < builder_.lanes; ++lane) {
      wide = set_lane(builder_, wide, lane, builder_.CreateLoad(type_, address(builder_.getInt64(lane))));
    }
    return wide;
  }

 private:
  GroupBuilder& builder_;
  llvm::Type* type_;
  llvm::AllocaInst* array_;
};

/// Catches what `call` throws, and goes on after it. Only the first exception is kept.
void hold_exception(GroupBuilder& builder, llvm::CallInst& call) {
  llvm::Module& module = *call.getModule();
  llvm::PointerType* pointer = builder.getPtrTy();
  llvm::Constant* null = llvm::ConstantPointerNull::get(pointer);
  if (builder.thrown == nullptr) builder.thrown = builder.new_slot(pointer, null);
  llvm::FunctionCallee personality =
      module.getOrInsertFunction("__gxx_personality_v0", llvm::FunctionType::get(builder.getInt32Ty(), true));
  call.getFunction()->setPersonalityFn(llvm::cast<llvm::Constant>(personality.getCallee()));

  llvm::BasicBlock* handler = builder.new_block("caught");
  llvm::BasicBlock* after = builder.new_block();
  builder.CreateBr(after);
  llvm::changeToInvokeAndSplitBasicBlock(&call, handler);
  builder.SetInsertPoint(handler);
  llvm::LandingPadInst* pad =
      builder.CreateLandingPad(llvm::StructType::get(pointer, builder.getInt32Ty()), 1);
  pad->addClause(null);
  llvm::Value* exception = builder.CreateExtractValue(pad, 0);
  const auto keep = [&]() -> llvm::Value* {
    builder.CreateStore(exception, builder.thrown);
    return nullptr;
  };
  const auto discard = [&]() -> llvm::Value* {
    builder.CreateCall(module.getOrInsertFunction("__cxa_begin_catch", pointer, pointer), exception);
    builder.CreateCall(module.getOrInsertFunction("__cxa_end_catch", builder.getVoidTy()));
    return nullptr;
  };
  builder.if_else(builder.CreateIsNull(builder.CreateLoad(pointer, builder.thrown)), keep, discard);
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

}  // namespace

void for_each_active_lane(GroupBuilder& builder, llvm::function_ref<void(llvm::Value* lane)> action) {
  llvm::Value* active = builder.CreateZExt(builder.mask_bits(builder.mask), builder.getInt64Ty());
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* loop = builder.new_block("lane");
  llvm::BasicBlock* done = builder.new_block();
  builder.CreateCondBr(builder.CreateIsNotNull(active), loop, done);
  builder.SetInsertPoint(loop);
  llvm::PHINode* remaining = builder.CreatePHI(builder.getInt64Ty(), 2);
  action(builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, remaining, builder.getTrue()));
  llvm::Value* rest = builder.CreateAnd(remaining, builder.CreateSub(remaining, builder.getInt64(1)));
  remaining->addIncoming(active, before);
  remaining->addIncoming(rest, builder.GetInsertBlock());
  builder.CreateCondBr(builder.CreateIsNotNull(rest), loop, done);
  builder.SetInsertPoint(done);
}

llvm::Value* emit_lane_by_lane(GroupBuilder& builder, llvm::Instruction& instruction) {
  llvm::SmallDenseMap<llvm::Value*, LaneBuffer> operands;
  for (llvm::Value* operand : instruction.operand_values()) {
    if (builder.plan.shape(operand).is_uniform() || operands.contains(operand)) continue;
    operands.try_emplace(operand, builder, operand->getType()).first->second.store_all(builder.wide(operand));
  }
  std::optional<LaneBuffer> results;
  if (!instruction.getType()->isVoidTy()) results.emplace(builder, instruction.getType());

  for_each_active_lane(builder, [&](llvm::Value* lane) {
    llvm::Instruction* copy = builder.copy(instruction, [&](llvm::Value* operand) -> llvm::Value* {
      const auto buffer = operands.find(operand);
      if (buffer == operands.end()) return builder.scalar(operand);
      return builder.CreateLoad(operand->getType(), buffer->second.address(lane));
    });
    if (results) builder.CreateStore(copy, results->address(lane));
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(copy)) {
      call->setTailCall(false);
      if (call->mayThrow() && !results) hold_exception(builder, *call);
    }
  });
  return results ? results->load_all() : nullptr;
}

void emit_return(GroupBuilder& builder) {
  if (builder.thrown != nullptr) {
    llvm::Value* exception = builder.CreateLoad(builder.getPtrTy(), builder.thrown);
    const auto rethrow = [&]() -> llvm::Value* {
      // It returns only if nothing would catch the exception.
      llvm::Module& module = *builder.GetInsertBlock()->getModule();
      builder.CreateCall(
          module.getOrInsertFunction("_Unwind_Resume_or_Rethrow", builder.getInt32Ty(), builder.getPtrTy()),
          exception);
      builder.CreateIntrinsic(llvm::Intrinsic::trap, {});
      return nullptr;
    };
    builder.if_else(builder.CreateIsNull(exception), [] { return nullptr; }, rethrow);
  }
  builder.CreateRet(builder.getTrue());
}

}  // namespace ferry::compiler::cpu
