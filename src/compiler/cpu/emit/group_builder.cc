#include "compiler/cpu/emit/group_builder.hpp"

#include <llvm/IR/MDBuilder.h>

#include "compiler/cpu/analyse/lane_types.hpp"

namespace ferry::compiler::cpu {

GroupBuilder::GroupBuilder(const Plan& plan, unsigned lanes, llvm::Function& group)
    : llvm::IRBuilder<>(group.getContext()), plan(plan), lanes(lanes), group_(group) {
  SetInsertPoint(new_block("entry"));
}

llvm::Value* GroupBuilder::scalar(llvm::Value* original) const {
  return llvm::isa<llvm::Instruction, llvm::Argument>(original) ? values_.at(original).scalar : original;
}

llvm::Value* GroupBuilder::wide(llvm::Value* original) {
  return plan.shape(original).is_uniform() ? splat(scalar(original)) : values_.at(original).wide;
}

llvm::Value* GroupBuilder::is_exact(llvm::Value* original) {
  return plan.shape(original).is_uniform() ? getTrue() : values_.at(original).is_exact;
}

llvm::Type* GroupBuilder::wide_type(llvm::Type* type) const { return cpu::wide_type(type, lanes); }

llvm::Constant* GroupBuilder::steps(llvm::Type* type, std::int64_t stride) const {
  llvm::SmallVector<llvm::Constant*> elements;
  for (unsigned lane = 0; lane < lanes; ++lane) {
    elements.push_back(llvm::ConstantInt::getSigned(type, lane * stride));
  }
  return llvm::ConstantVector::get(elements);
}

llvm::Value* GroupBuilder::splat(llvm::Value* value) {
  if (!has_fields(*value->getType())) return CreateVectorSplat(lanes, value);
  llvm::Value* result = llvm::PoisonValue::get(wide_type(value->getType()));
  for (unsigned field = 0; field < count_fields(*value->getType()); ++field) {
    result = set_field(result, field, splat(get_field(value, field)));
  }
  return result;
}

llvm::Value* GroupBuilder::blend(llvm::Value* condition, llvm::Value* chosen, llvm::Value* otherwise) {
  if (!chosen->getType()->isStructTy()) return CreateSelect(condition, chosen, otherwise);
  llvm::Value* result = llvm::PoisonValue::get(chosen->getType());
  for (unsigned field = 0; field < count_fields(*chosen->getType()); ++field) {
    result =
        set_field(result, field, blend(condition, get_field(chosen, field), get_field(otherwise, field)));
  }
  return result;
}

llvm::Value* GroupBuilder::get_field(llvm::Value* value, unsigned field) {
  return value->getType()->isVectorTy() ? CreateExtractElement(value, field)
                                        : CreateExtractValue(value, field);
}

llvm::Value* GroupBuilder::set_field(llvm::Value* value, unsigned field, llvm::Value* content) {
  return value->getType()->isVectorTy() ? CreateInsertElement(value, content, field)
                                        : CreateInsertValue(value, content, field);
}

llvm::Instruction* GroupBuilder::copy(const llvm::Instruction& original,
                                      llvm::function_ref<llvm::Value*(llvm::Use&)> operand) {
  llvm::Instruction* result = original.clone();
  for (llvm::Use& use : result->operands()) use.set(operand(use));
  // Alias scopes, for one, hold within an item and not between items.
  result->dropUnknownNonDebugMetadata({llvm::LLVMContext::MD_tbaa, llvm::LLVMContext::MD_invariant_load});
  result->setDebugLoc({});
  return Insert(result);
}

llvm::BasicBlock* GroupBuilder::new_block(const llvm::Twine& name) {
  return llvm::BasicBlock::Create(Context, name, &group_);
}

llvm::AllocaInst* GroupBuilder::new_slot(llvm::Type* type, llvm::Constant* initial) {
  llvm::IRBuilder<> entry(&group_.getEntryBlock(), group_.getEntryBlock().begin());
  llvm::AllocaInst* slot = entry.CreateAlloca(type);
  if (initial != nullptr) entry.CreateStore(initial, slot);
  return slot;
}

void GroupBuilder::give_up_unless(llvm::Value* condition) {
  if (condition == getTrue()) return;
  llvm::BasicBlock* go_on = new_block();
  llvm::BasicBlock* give_up = new_block("give_up");
  CreateCondBr(condition, go_on, give_up, llvm::MDBuilder(Context).createBranchWeights(16, 1));
  SetInsertPoint(give_up);
  CreateRet(getFalse());
  SetInsertPoint(go_on);
}

llvm::Value* GroupBuilder::if_else(llvm::Value* condition, llvm::function_ref<llvm::Value*()> likely,
                                   llvm::function_ref<llvm::Value*()> unlikely) {
  if (condition == getTrue()) return likely();
  llvm::BasicBlock* first = new_block();
  llvm::BasicBlock* second = new_block();
  llvm::BasicBlock* join = new_block();
  CreateCondBr(condition, first, second, llvm::MDBuilder(Context).createBranchWeights(16, 1));
  const auto emit_side = [&](llvm::BasicBlock*& block, llvm::function_ref<llvm::Value*()> side) {
    SetInsertPoint(block);
    llvm::Value* value = side();
    block = GetInsertBlock();
    CreateBr(join);
    return value;
  };
  llvm::Value* first_value = emit_side(first, likely);
  llvm::Value* second_value = emit_side(second, unlikely);
  SetInsertPoint(join);
  if (first_value == nullptr) return nullptr;
  llvm::PHINode* result = CreatePHI(first_value->getType(), 2);
  result->addIncoming(first_value, first);
  result->addIncoming(second_value, second);
  return result;
}

}  // namespace ferry::compiler::cpu
