#include "compiler/cpu/analyse/queue.hpp"

#include <llvm/IR/Module.h>

#include "compiler/cpu/emit/group_builder.hpp"
#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr llvm::StringLiteral question_names[] = {"ferry.next_item", "ferry.few_lanes", "ferry.count_turn"};

llvm::Value* count_bits(llvm::IRBuilderBase& builder, llvm::Value* bits) {
  return builder.CreateZExt(builder.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, bits),
                            bits->getType()->getWithNewBitWidth(64));
}

/// For each lane, how many before it are active.
llvm::Value* rank_lanes(GroupBuilder& builder) {
  llvm::Type* type = builder.getIntNTy(std::max(builder.lanes, 8U));
  llvm::SmallVector<llvm::Constant*> earlier_lanes;
  for (unsigned lane = 0; lane < builder.lanes; ++lane) {
    earlier_lanes.push_back(llvm::ConstantInt::get(type, llvm::maskTrailingOnes<std::uint64_t>(lane)));
  }
  llvm::Value* active = builder.splat(builder.CreateZExt(builder.mask_bits(builder.mask), type));
  return count_bits(builder, builder.CreateAnd(active, llvm::ConstantVector::get(earlier_lanes)));
}

}  // namespace

llvm::Value* ask_queue(llvm::IRBuilderBase& builder, Question question, llvm::Value* argument) {
  llvm::Type* result = question == Question::few_lanes ? builder.getInt1Ty() : builder.getInt64Ty();
  const llvm::FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      question_names[static_cast<int>(question)], result, builder.getInt64Ty());
  llvm::CallInst* call = builder.CreateCall(callee, argument != nullptr ? argument : builder.getInt64(0));
  call->setDoesNotThrow();
  return call;
}

std::optional<Question> as_question(const llvm::Value& value) {
  const auto* name = llvm::find(question_names, library_callee(value));
  if (name == std::end(question_names)) return std::nullopt;
  return static_cast<Question>(name - question_names);
}

GroupValue answer_question(GroupBuilder& builder, const llvm::CallInst& call) {
  llvm::Value* present = count_bits(builder, builder.mask_bits(builder.mask));
  if (as_question(call) == Question::count_turn) {
    llvm::Value* saving = builder.CreateSub(builder.getInt64(price_of_lane * builder.lanes),
                                            builder.CreateMul(present, call.getArgOperand(0)));
    write_queue(builder, builder.queue(), queue_saving,
                builder.CreateAdd(read_queue(builder, builder.queue(), queue_saving), saving));
    return {};
  }
  llvm::Value* next = read_queue(builder, builder.queue(), queue_next);
  llvm::Value* end = read_queue(builder, builder.queue(), queue_end);
  if (as_question(call) == Question::few_lanes) {
    llvm::Value* few = builder.getInt64(static_cast<std::uint64_t>(refill_share * builder.lanes));
    return {.scalar = builder.CreateICmpULE(
                present, builder.CreateSelect(builder.CreateICmpSLT(next, end), few, builder.getInt64(0)))};
  }
  write_queue(builder, builder.queue(), queue_next,
              builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, builder.CreateAdd(next, present), end));
  llvm::Value* indices = builder.CreateAdd(builder.splat(next), rank_lanes(builder));
  return {.wide = builder.CreateSelect(builder.CreateICmpSLT(indices, builder.splat(end)), indices,
                                       llvm::Constant::getAllOnesValue(indices->getType()))};
}

llvm::Value* first_lanes(llvm::IRBuilderBase& builder, llvm::Value* count, unsigned lanes, VectorUnit unit) {
  if (unit.is_avx512()) {
    llvm::Value* bits =
        builder.CreateLShr(builder.getInt64(-1), builder.CreateSub(builder.getInt64(64), count));
    return builder.CreateBitCast(builder.CreateTrunc(bits, builder.getIntNTy(lanes)),
                                 llvm::FixedVectorType::get(builder.getInt1Ty(), lanes));
  }
  llvm::Value* limit = builder.CreateVectorSplat(lanes, builder.CreateTrunc(count, builder.getInt32Ty()));
  return builder.CreateICmpSLT(builder.CreateStepVector(limit->getType()), limit);
}

llvm::Value* read_queue(llvm::IRBuilderBase& builder, llvm::Value* queue, QueueField field) {
  return builder.CreateLoad(builder.getInt64Ty(),
                            builder.CreateConstGEP1_32(builder.getInt64Ty(), queue, field));
}

void write_queue(llvm::IRBuilderBase& builder, llvm::Value* queue, QueueField field, llvm::Value* value) {
  builder.CreateStore(value, builder.CreateConstGEP1_32(builder.getInt64Ty(), queue, field));
}

}  // namespace ferry::compiler::cpu
