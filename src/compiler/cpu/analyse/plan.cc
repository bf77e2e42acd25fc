#include "compiler/cpu/analyse/plan.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cpu/analyse/lane_types.hpp"
#include "compiler/cpu/analyse/queue.hpp"
#include "compiler/cpu/prepare/stays_scalar.hpp"
#include "compiler/library/calls.hpp"
#include "compiler/library/libm.hpp"

namespace ferry::compiler::cpu {
namespace {

/// The code generator splits vectors of odd and 128-bit integers well enough.
bool has_wide_arithmetic(const llvm::Value* value) {
  return value->getType()->isIntegerTy() || is_machine_element(*value->getType());
}

Form form_of_access(const Plan& plan, const llvm::Instruction& access) {
  const llvm::Value* address = llvm::getLoadStorePointerOperand(&access);
  llvm::Type* type = llvm::getLoadStoreType(&access);
  const Shape shape = plan.shape(address);
  if (plan.arrays.interleaved.contains(address)) {
    return shape.is_uniform() ? Form::interleaved : Form::scattered;
  }
  if (access.isAtomic() || access.isVolatile() || !is_machine_element(*type)) return Form::lane_by_lane;
  if (!shape.is_strided()) return Form::scattered;
  const std::int64_t bytes = access.getDataLayout().getTypeStoreSize(type);
  if (shape.stride == bytes) return Form::contiguous;
  return plan.records.of_access.contains(&access) ? Form::field : Form::strided;
}

Form form_of_call(const Plan& plan, const llvm::CallInst& call) {
  if (has_vector_math(call)) return Form::vector_math;
  const llvm::Intrinsic::ID id = call.getIntrinsicID();
  if (llvm::isa<llvm::WithOverflowInst>(call)) return Form::wide;
  if (!llvm::isTriviallyVectorizable(id) || !has_wide_arithmetic(&call)) return Form::lane_by_lane;
  // These are calls of libm in the end.
  if (llvm::is_contained({llvm::Intrinsic::ldexp, llvm::Intrinsic::lround, llvm::Intrinsic::llround}, id)) {
    return Form::lane_by_lane;
  }
  for (const llvm::Use& argument : call.args()) {
    const bool must_be_scalar =
        llvm::isVectorIntrinsicWithScalarOpAtArg(id, argument.getOperandNo(), nullptr);
    if (!has_wide_arithmetic(argument) || (must_be_scalar && !plan.shape(argument).is_uniform())) {
      return Form::lane_by_lane;
    }
  }
  return Form::wide;
}

bool can_widen(const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::AllocaInst, llvm::ExtractValueInst, llvm::InsertValueInst, llvm::FreezeInst>(
          instruction)) {
    return true;
  }
  if (llvm::isa<llvm::SelectInst>(instruction)) return !instruction.getOperand(0)->getType()->isVectorTy();
  if (llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst>(instruction)) {
    const auto* field =
        llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1));
    return field != nullptr && field->getValue().ult(count_fields(*instruction.getOperand(0)->getType()));
  }
  if (instruction.getOpcode() == llvm::Instruction::FRem) return false;
  if (instruction.isIntDivRem() && instruction.getType()->getScalarSizeInBits() > 64) return false;
  return llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CastInst, llvm::CmpInst,
                   llvm::GetElementPtrInst>(instruction) &&
         has_wide_arithmetic(&instruction) && llvm::all_of(instruction.operand_values(), has_wide_arithmetic);
}

/// What a group does before its first loop, write, or call of a function.
Tested find_first_steps(const BlockOrder& order) {
  Tested steps;
  for (unsigned position = 0; position < order.size() && !order.is_leaving(position); ++position) {
    if (order.loops().isLoopHeader(order[position].block)) break;
    for (const llvm::Instruction& instruction : *order[position].block) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (instruction.mayWriteToMemory() ||
          (call != nullptr && (!llvm::isa<llvm::IntrinsicInst>(call) || has_vector_math(*call)))) {
        return steps;
      }
      steps.insert(&instruction);
    }
  }
  return steps;
}

/// Items that pass values through one variable race on several threads, but would work on one.
void refuse_shared_variables(const Plan& plan) {
  for (const llvm::Instruction& instruction : llvm::instructions(plan.body)) {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store != nullptr && !store->isAtomic() && !llvm::isa<llvm::Constant>(store->getValueOperand()) &&
        plan.shape(store->getPointerOperand()).is_uniform() &&
        !plan.arrays.interleaved.contains(store->getPointerOperand())) {
      throw StaysScalar{located(instruction, "writes to a variable that all items share")};
    }
  }
}

std::size_t count_vector_math(const Plan& plan) {
  return llvm::count_if(llvm::instructions(plan.body),
                        [&](const llvm::Instruction& call) { return plan.form(call) == Form::vector_math; });
}

}  // namespace

Plan::Plan(llvm::Function& body, VectorUnit unit, Groups groups)
    : body(body),
      unit(unit),
      groups(groups),
      order(body),
      arrays(lay_out_local_arrays(body)),
      tested(groups == Groups::any ? Tested() : find_first_steps(order)),
      shapes(find_shapes(order, arrays, tested, /*tests_columns=*/groups == Groups::regular)),
      schedule(make_schedule(order, shapes)) {
  refuse_shared_variables(*this);
  llvm::DenseSet<const llvm::Instruction*> strided;
  for (const llvm::Instruction& access : llvm::instructions(body)) {
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(access) && form(access) == Form::strided)
      strided.insert(&access);
  }
  records = find_records(body, strided, shapes, tested, unit);
}

Form Plan::form(const llvm::Instruction& instruction) const {
  if (llvm::isa<llvm::PHINode>(instruction) || instruction.isTerminator() || is_hint(instruction)) {
    return Form::none;
  }
  if (as_question(instruction)) return Form::question;
  if (shape(&instruction).is_uniform()) return Form::once;
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) return form_of_access(*this, instruction);
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) return form_of_call(*this, *call);
  return can_widen(instruction) ? Form::wide : Form::lane_by_lane;
}

std::unique_ptr<Plan> plan_alternative(const Plan& usual, llvm::Function& body, Groups groups) {
  try {
    auto plan = std::make_unique<Plan>(body, usual.unit, groups);
    // A call that serves the whole group should not become one for each register.
    return count_vector_math(*plan) == count_vector_math(usual) ? std::move(plan) : nullptr;
  } catch (const StaysScalar&) {
    return nullptr;
  }
}

}  // namespace ferry::compiler::cpu
