#include "compiler/cpu/analyse/queue.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr llvm::StringLiteral question_names[] = {"ferry.next_item", "ferry.few_lanes", "ferry.count_turn"};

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
