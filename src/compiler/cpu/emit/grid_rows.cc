#include "compiler/cpu/emit/grid_rows.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/cpu/analyse/cost_model.hpp"
#include "compiler/cpu/analyse/queue.hpp"
#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

bool is_row_or_column(const Plan& plan, const llvm::Instruction& instruction) {
  return instruction.isIntDivRem() && plan.shape(&instruction).is_strided() &&
         plan.shape(instruction.getOperand(0)).stride == 1;
}

/// The first division into rows, if all lanes come to it together and have done nothing that lasts.
const llvm::Instruction* find_early_division(const Plan& plan) {
  for (unsigned position = 0; position < plan.order.size() && !plan.order.is_leaving(position); ++position) {
    const llvm::BasicBlock& block = *plan.order[position].block;
    if (plan.order.loops().isLoopHeader(&block)) break;
    for (const llvm::Instruction& instruction : block) {
      if (is_row_or_column(plan, instruction)) return &instruction;
      if (instruction.mayHaveSideEffects() && !is_hint(instruction)) return nullptr;
    }
    if (!plan.shape(block.getTerminator()).is_uniform()) break;
  }
  return nullptr;
}

}  // namespace

const llvm::Instruction* find_row_division(const Plan& plan, unsigned lanes) {
  const llvm::Instruction* division = find_early_division(plan);
  if (division == nullptr) return nullptr;
  llvm::SetVector<const llvm::Value*> dependants;
  for (const llvm::Instruction& other : llvm::instructions(plan.body)) {
    if (is_row_or_column(plan, other) && llvm::equal(other.operand_values(), division->operand_values()))
      dependants.insert(&other);
  }
  for (std::size_t next = 0; next < dependants.size(); ++next) {
    if (plan.shape(dependants[next]).is_strided()) dependants.insert_range(dependants[next]->users());
  }
  const auto is_dependant = [&](const llvm::Instruction& work) { return dependants.contains(&work); };
  // Stopping short idles half a group, on average.
  return slowdown_without_strides(plan, lanes, is_dependant) > 1.5 ? division : nullptr;
}

bool tests_edges_of_grid(const Plan& regular) {
  const auto has = [&](auto is_wanted) { return llvm::any_of(llvm::instructions(regular.body), is_wanted); };
  // libmvec would dwarf the tests, and its results depend on the width of a call.
  if (regular.arrays.bytes_per_lane != 0 ||
      has([&](const llvm::Instruction& other) { return regular.form(other) == Form::vector_math; }))
    return false;
  return has([&](const llvm::Instruction& other) { return is_row_or_column(regular, other); }) &&
         has([&](const llvm::Instruction& other) { return is_tested_comparison(other, regular.shapes); }) &&
         !has([&](const llvm::Instruction& other) { return is_clamp(other, regular.shapes); });
}

void end_group_with_row(GroupBuilder& builder, const llvm::Instruction& division) {
  llvm::Value* length = builder.scalar(division.getOperand(1));
  llvm::Value* first = builder.scalar(division.getOperand(0));
  llvm::Value* column =
      builder.CreateSub(first, builder.CreateMul(builder.CreateUDiv(first, length), length));
  llvm::Value* lanes = llvm::ConstantInt::get(length->getType(), builder.lanes);
  // Any number of lanes from one up is correct. Shorter rows would leave most of them idle.
  llvm::Value* taken = builder.CreateSelect(
      builder.CreateICmpULT(length, lanes), lanes,
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, builder.CreateSub(length, column), lanes));
  taken = builder.CreateZExt(taken, builder.getInt64Ty());
  write_queue(builder, builder.queue(), queue_taken, taken);
  builder.mask =
      builder.CreateAnd(builder.mask, first_lanes(builder, taken, builder.lanes, builder.plan.unit));
}

}  // namespace ferry::compiler::cpu
