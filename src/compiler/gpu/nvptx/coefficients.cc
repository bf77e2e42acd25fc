#include "compiler/gpu/nvptx/coefficients.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

constexpr std::size_t least_coefficients = 4;   // fewer stay in registers
constexpr std::size_t most_coefficients = 192;  // the nearest cache for constants has 2 KB

bool is_arithmetic(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (call == nullptr) return instruction.isBinaryOp() && instruction.getOpcode() != llvm::Instruction::FDiv;
  return call->getIntrinsicID() == llvm::Intrinsic::fma || call->getIntrinsicID() == llvm::Intrinsic::fmuladd;
}

}  // namespace

void tabulate_coefficients(llvm::Module& module) {
  llvm::MapVector<llvm::Constant*, std::vector<llvm::Use*>> uses;
  for (llvm::Instruction* instruction : instructions_of<llvm::Instruction>(module)) {
    if (!instruction->getType()->isDoubleTy() || !is_arithmetic(*instruction)) continue;
    for (llvm::Use& operand : instruction->operands()) {
      auto* number = llvm::dyn_cast<llvm::ConstantFP>(operand);
      if (number != nullptr && number->getValue().bitcastToAPInt().countr_zero() < 32)
        uses[number].push_back(&operand);
    }
  }
  if (uses.size() < least_coefficients || uses.size() > most_coefficients) return;

  llvm::Type* real = llvm::Type::getDoubleTy(module.getContext());
  auto* type = llvm::ArrayType::get(real, uses.size());
  // The host could change a visible variable, so neither LLVM nor ptxas puts the numbers back.
  auto* table = new llvm::GlobalVariable(
      module, type, false, llvm::GlobalValue::ExternalLinkage,
      llvm::ConstantArray::get(type, llvm::to_vector(llvm::make_first_range(uses))), "ferry_coefficients",
      nullptr, llvm::GlobalValue::NotThreadLocal, llvm::NVPTXAS::ADDRESS_SPACE_CONST, true);
  table->setAlignment(llvm::Align(16));
  for (const auto& [index, entry] : llvm::enumerate(uses)) {
    for (llvm::Use* use : entry.second) {
      llvm::IRBuilder<> builder(llvm::cast<llvm::Instruction>(use->getUser()));
      use->set(builder.CreateLoad(real, builder.CreateConstInBoundsGEP1_64(real, table, index)));
    }
  }
}

}  // namespace ferry::compiler
