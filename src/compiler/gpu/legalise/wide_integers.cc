#include "compiler/gpu/legalise/wide_integers.hpp"

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

/// The back end expands operations on still wider integers.
bool is_wide(const llvm::Type* type) {
  return type->isIntegerTy() && type->getIntegerBitWidth() > 64 && type->getIntegerBitWidth() <= 128;
}

bool fits_double(const llvm::Type* type) {
  return type->is16bitFPTy() || type->isFloatTy() || type->isDoubleTy();
}

llvm::Value* lower(llvm::Instruction& instruction) {
  using llvm::Instruction;
  const unsigned opcode = instruction.getOpcode();
  const bool is_signed =
      opcode == Instruction::SDiv || opcode == Instruction::SRem || opcode == Instruction::SIToFP;
  llvm::IRBuilder<> builder(&instruction);
  llvm::Type* type = instruction.getType();
  llvm::Type* wide = builder.getInt128Ty();
  const auto widened = [&](unsigned index) {
    return builder.CreateIntCast(instruction.getOperand(index), wide, is_signed);
  };

  if (instruction.isIntDivRem() && is_wide(type)) {
    const std::string name = std::string("ferry_wide_") + instruction.getOpcodeName();
    return builder.CreateTrunc(call_by_name(builder, name, wide, {widened(0), widened(1)}), type);
  }
  if (llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(instruction) && fits_double(type) &&
      is_wide(instruction.getOperand(0)->getType())) {
    const llvm::SmallVector<llvm::Value*> arguments = {widened(0), builder.getInt32(is_signed ? 1 : 0)};
    if (type->isDoubleTy()) return call_by_name(builder, "ferry_wide_to_double", type, arguments);
    return builder.CreateFPTrunc(
        call_by_name(builder, "ferry_wide_to_float", builder.getFloatTy(), arguments), type);
  }
  if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction) && is_wide(type) &&
      fits_double(instruction.getOperand(0)->getType())) {
    llvm::Value* real = builder.CreateFPExt(instruction.getOperand(0), builder.getDoubleTy());
    return builder.CreateTrunc(call_by_name(builder, "ferry_wide_from_double", wide, {real}), type);
  }
  return nullptr;
}

}  // namespace

void lower_wide_integers(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of<llvm::Instruction>(module)) {
    if (!instruction->isIntDivRem() && !instruction->isCast()) continue;
    if (llvm::Value* value = lower(*instruction)) replace(*instruction, value);
  }
}

}  // namespace ferry::compiler
