#include "compiler/cpu/emit/widen_instruction.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/cpu/emit/answers.hpp"
#include "compiler/cpu/emit/invariant_division.hpp"
#include "compiler/cpu/emit/lane_by_lane.hpp"
#include "compiler/cpu/emit/strides.hpp"
#include "compiler/cpu/emit/vector_math.hpp"
#include "compiler/cpu/emit/widen_access.hpp"
#include "compiler/cpu/emit/widen_division.hpp"
#include "compiler/cpu/emit/widen_record.hpp"

namespace ferry::compiler::cpu {
namespace {

bool is_interleaved(const GroupBuilder& builder, const llvm::Value* pointer) {
  return builder.plan.arrays.interleaved.contains(pointer);
}

GroupValue emit_local_array(GroupBuilder& builder, const llvm::AllocaInst& original) {
  const std::uint64_t spacing = lane_spacing(original);
  llvm::AllocaInst* array =
      builder.new_slot(llvm::ArrayType::get(builder.getInt8Ty(), spacing * builder.lanes));
  array->setAlignment(std::max(original.getAlign(), llvm::Align(cache_line_bytes)));
  if (is_interleaved(builder, &original)) return {.scalar = array};
  return {.scalar = array,
          .wide = builder.CreatePtrAdd(array, builder.steps(builder.getInt64Ty(), spacing)),
          .is_exact = builder.getTrue()};
}

/// Distances within an interleaved array are longer by the number of lanes.
llvm::Value* emit_address(GroupBuilder& builder, const llvm::Instruction& original, llvm::Value* base,
                          llvm::Value* offset) {
  if (is_interleaved(builder, &original)) offset = builder.CreateShl(offset, llvm::Log2_32(builder.lanes));
  return builder.CreatePtrAdd(base, offset);
}

/// Each half of the integer is put into the mantissa of a power of two. Only the last addition rounds.
llvm::Value* convert_long_integers(GroupBuilder& builder, llvm::Value* integers, llvm::Type* type) {
  constexpr std::uint64_t two_to_52 = 0x4330'0000'0000'0000;
  constexpr std::uint64_t two_to_84_and_sign = 0x4530'0000'8000'0000;
  llvm::Value* low = builder.CreateOr(builder.CreateAnd(integers, 0xffff'ffff), two_to_52);
  llvm::Value* high = builder.CreateXor(builder.CreateLShr(integers, 32), two_to_84_and_sign);
  llvm::Value* excess = llvm::ConstantFP::get(type, 0x1p84 + 0x1p63 + 0x1p52);
  return builder.CreateFAdd(builder.CreateFSub(builder.CreateBitCast(high, type), excess),
                            builder.CreateBitCast(low, type));
}

llvm::Value* emit_cast(GroupBuilder& builder, const llvm::CastInst& original, llvm::Value* operand,
                       llvm::Type* type) {
  if (llvm::isa<llvm::SIToFPInst>(original) && original.getSrcTy()->isIntegerTy(64) &&
      original.getDestTy()->isDoubleTy() && !builder.plan.unit.is_avx512()) {
    return convert_long_integers(builder, operand, type);
  }
  llvm::Value* result = builder.CreateCast(original.getOpcode(), operand, type);
  if (auto* cast = llvm::dyn_cast<llvm::CastInst>(result); cast != nullptr && result != operand) {
    cast->copyIRFlags(&original);
  }
  return is_interleaved(builder, original.getOperand(0))
             ? builder.CreateLShr(result, llvm::Log2_32(builder.lanes))
             : result;
}

llvm::Instruction* copy_for_scalars(GroupBuilder& builder, const llvm::Instruction& original) {
  return builder.copy(original, [&](llvm::Value* operand) { return builder.scalar(operand); });
}

llvm::Value* emit_once(GroupBuilder& builder, const llvm::Instruction& original) {
  if (llvm::isa<llvm::GetElementPtrInst>(original) && is_interleaved(builder, &original)) {
    return emit_address(builder, original, builder.scalar(original.getOperand(0)),
                        builder.scalar(original.getOperand(1)));
  }
  if (const auto* cast = llvm::dyn_cast<llvm::PtrToIntInst>(&original)) {
    return emit_cast(builder, *cast, builder.scalar(cast->getOperand(0)), cast->getType());
  }
  llvm::Instruction* copy = copy_for_scalars(builder, original);
  if (is_tested_comparison(original, builder.plan.shapes)) {
    copy->dropPoisonGeneratingFlags();
    builder.give_up_unless(emit_is_unanimous(builder, llvm::cast<llvm::ICmpInst>(original)));
  }
  // The block may run with no lanes, and then with poison.
  if (llvm::isa<llvm::CallInst>(copy)) copy->dropUBImplyingAttrsAndMetadata();
  return copy;
}

/// AVX-512's VRANGE treats NaN as fmin and fmax do, in one instruction where LLVM would use three.
llvm::Value* emit_range(GroupBuilder& builder, llvm::ArrayRef<llvm::Value*> operands, bool is_maximum) {
  constexpr unsigned sign_of_chosen_operand = 4;
  constexpr unsigned current_rounding = 4;
  return for_each_register(builder, operands, builder.plan.unit, [&](llvm::ArrayRef<llvm::Value*> parts) {
    const bool is_double = parts[0]->getType()->getScalarType()->isDoubleTy();
    llvm::Value* every_lane = llvm::Constant::getAllOnesValue(builder.getIntNTy(is_double ? 8 : 16));
    return builder.CreateIntrinsic(
        is_double ? llvm::Intrinsic::x86_avx512_mask_range_pd_512
                  : llvm::Intrinsic::x86_avx512_mask_range_ps_512,
        {parts[0], parts[1], builder.getInt32(sign_of_chosen_operand | (is_maximum ? 1 : 0)), parts[0],
         every_lane, builder.getInt32(current_rounding)});
  });
}

llvm::Value* widen_intrinsic(GroupBuilder& builder, const llvm::CallInst& call) {
  const llvm::Intrinsic::ID id = call.getIntrinsicID();
  const auto arguments = llvm::map_to_vector(call.args(), [&](const llvm::Use& argument) {
    return llvm::isVectorIntrinsicWithScalarOpAtArg(id, argument.getOperandNo(), nullptr)
               ? builder.scalar(argument)
               : builder.wide(argument);
  });
  if ((id == llvm::Intrinsic::maxnum || id == llvm::Intrinsic::minnum) && builder.plan.unit.is_avx512() &&
      builder.lanes * call.getType()->getScalarSizeInBits() >= builder.plan.unit.bits) {
    return emit_range(builder, arguments, id == llvm::Intrinsic::maxnum);
  }
  return builder.CreateIntrinsic(builder.wide_type(call.getType()), id, arguments);
}

llvm::Value* widen_operation(GroupBuilder& builder, const llvm::Instruction& original) {
  const auto wide = [&](unsigned operand) { return builder.wide(original.getOperand(operand)); };
  const auto scalar_if_uniform = [&](unsigned operand) {
    llvm::Value* value = original.getOperand(operand);
    return builder.plan.shape(value).is_uniform() ? builder.scalar(value) : builder.wide(value);
  };
  const auto field = [&](unsigned operand) -> unsigned {
    return llvm::cast<llvm::ConstantInt>(original.getOperand(operand))->getZExtValue();
  };

  if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&original)) {
    return emit_cast(builder, *cast, wide(0), builder.wide_type(cast->getType()));
  }
  switch (original.getOpcode()) {
    case llvm::Instruction::Call: return widen_intrinsic(builder, llvm::cast<llvm::CallInst>(original));
    case llvm::Instruction::GetElementPtr:
      return emit_address(builder, original, scalar_if_uniform(0), scalar_if_uniform(1));
    case llvm::Instruction::Select: return builder.blend(scalar_if_uniform(0), wide(1), wide(2));
    case llvm::Instruction::ExtractElement: return builder.get_field(wide(0), field(1));
    case llvm::Instruction::InsertElement: return builder.set_field(wide(0), field(2), wide(1));
    default: break;
  }
  if (original.isIntDivRem()) return widen_division(builder, llvm::cast<llvm::BinaryOperator>(original));
  if (is_invariant_division(builder.plan, original))
    return emit_invariant_division(builder, wide(0), wide(1));
  // Flags such as nsw stay: the poison that they make in idle lanes stays in those lanes.
  llvm::Instruction* copy =
      builder.copy(original, [&](llvm::Value* operand) { return builder.wide(operand); });
  copy->mutateType(builder.wide_type(original.getType()));
  return copy;
}

GroupValue widen_strided(GroupBuilder& builder, const llvm::Instruction& original) {
  GroupValue result = emit_stride(builder, original);
  if (builder.plan.tested.contains(&original)) {
    builder.give_up_unless(std::exchange(result.is_exact, builder.getTrue()));
  }
  if (!original.isIntDivRem()) {
    result.wide = widen_operation(builder, original);
    return result;
  }
  const auto in_one_row = [&] {
    return builder.CreateAdd(builder.splat(result.scalar),
                             builder.steps(original.getType(), builder.plan.shape(&original).stride));
  };
  result.wide =
      builder.if_else(result.is_exact, in_one_row, [&] { return widen_operation(builder, original); });
  return result;
}

GroupValue emit(GroupBuilder& builder, llvm::Instruction& instruction) {
  if (const auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
    return emit_local_array(builder, *array);
  }
  switch (builder.plan.form(instruction)) {
    case Form::once: return {.scalar = emit_once(builder, instruction)};
    case Form::wide:
      if (builder.plan.shape(&instruction).is_strided()) return widen_strided(builder, instruction);
      return {.wide = widen_operation(builder, instruction)};
    case Form::vector_math:
      return {.wide = emit_vector_math(builder, llvm::cast<llvm::CallInst>(instruction))};
    case Form::question: return answer_question(builder, llvm::cast<llvm::CallInst>(instruction));
    case Form::lane_by_lane: return {.wide = emit_lane_by_lane(builder, instruction)};
    default: return {.wide = widen_access(builder, instruction)};
  }
}

}  // namespace

void widen_instruction(GroupBuilder& builder, llvm::Instruction& instruction) {
  if (const std::shared_ptr<const Record> record = builder.plan.records.of_access.lookup(&instruction)) {
    if (record->leader().access == &instruction) widen_record(builder, *record);
  } else if (builder.plan.form(instruction) != Form::none) {
    builder.define(&instruction, emit(builder, instruction));
  }
}

}  // namespace ferry::compiler::cpu
