#include "compiler/cpu/emit/answers.hpp"

#include "compiler/cpu/analyse/queue.hpp"

namespace ferry::compiler::cpu {
namespace {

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

}  // namespace ferry::compiler::cpu
