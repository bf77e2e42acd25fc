// An IRBuilder for the function that runs a group of items, which knows what each scalar value has become.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/cpu/analyse/plan.hpp"

namespace ferry::compiler::cpu {

struct GroupValue {
  llvm::Value* scalar = nullptr;    // a uniform value, or the base of a strided one
  llvm::Value* wide = nullptr;      // for all but uniform values
  llvm::Value* is_exact = nullptr;  // whether a strided value's base and stride describe its active lanes
};

/// Lanes that are masked off hold anything at all, poison too. A mask never holds poison.
class GroupBuilder : public llvm::IRBuilder<> {
 public:
  GroupBuilder(const Plan& plan, unsigned lanes, llvm::Function& group);

  const Plan& plan;
  const unsigned lanes;
  llvm::Value* mask = nullptr;  // the lanes that run the present block
  bool is_converged = true;     // as in Step

  void define(const llvm::Value* original, GroupValue value) { values_[original] = value; }
  llvm::Value* scalar(llvm::Value* original) const;
  llvm::Value* wide(llvm::Value* original);
  llvm::Value* is_exact(llvm::Value* original);

  llvm::Type* wide_type(llvm::Type* type) const;
  /// 0, stride, 2 * stride and so on.
  llvm::Constant* steps(llvm::Type* type, std::int64_t stride) const;
  llvm::Value* splat(llvm::Value* value);
  llvm::Value* blend(llvm::Value* condition, llvm::Value* chosen, llvm::Value* otherwise);
  llvm::Value* mask_bits(llvm::Value* lane_mask) { return CreateBitCast(lane_mask, getIntNTy(lanes)); }
  llvm::Value* any(llvm::Value* lane_mask) { return CreateIsNotNull(mask_bits(lane_mask)); }
  llvm::Value* all(llvm::Value* lane_mask) { return CreateIsNull(CreateNot(mask_bits(lane_mask))); }

  llvm::Value* get_field(llvm::Value* value, unsigned field);
  llvm::Value* set_field(llvm::Value* value, unsigned field, llvm::Value* content);

  /// A copy of `original` with the operands that `operand` gives.
  llvm::Instruction* copy(const llvm::Instruction& original,
                          llvm::function_ref<llvm::Value*(llvm::Use&)> operand);
  llvm::BasicBlock* new_block(const llvm::Twine& name = "");
  llvm::AllocaInst* new_slot(llvm::Type* type, llvm::Constant* initial = nullptr);
  /// A real branch. Both sides give a value, or both give null.
  llvm::Value* if_else(llvm::Value* condition, llvm::function_ref<llvm::Value*()> likely,
                       llvm::function_ref<llvm::Value*()> unlikely);

  /// Ends the function with false, unless the condition holds.
  void give_up_unless(llvm::Value* condition);
  llvm::Value* queue() const { return group_.getArg(3); }

  /// Holds the first exception that a leaving lane throws. Null until one can.
  llvm::AllocaInst* thrown = nullptr;

 private:
  llvm::Function& group_;
  llvm::DenseMap<const llvm::Value*, GroupValue> values_;
};

}  // namespace ferry::compiler::cpu
