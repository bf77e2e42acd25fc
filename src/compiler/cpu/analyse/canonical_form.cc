#include "compiler/cpu/analyse/canonical_form.hpp"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/cpu/analyse/divergence.hpp"
#include "compiler/cpu/analyse/local_arrays.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/library/slow_choices.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr unsigned max_row_bits = 20;

void use_byte_offsets(llvm::Function& body) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(body))) {
    auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    if (address == nullptr || address->getType()->isVectorTy()) continue;
    llvm::IRBuilder<> builder(address);
    llvm::Value* offset = llvm::emitGEPOffset(&builder, body.getDataLayout(), address);
    address->replaceAllUsesWith(
        builder.CreatePtrAdd(address->getPointerOperand(), offset, "", address->getNoWrapFlags()));
    address->eraseFromParent();
  }
}

/// How many low bits of its first operand the instruction discards. `int(i / 64)` may be two shifts.
std::uint64_t bits_discarded(llvm::Instruction& instruction) {
  using namespace llvm::PatternMatch;
  const llvm::APInt* constant = nullptr;
  std::uint64_t left = 0;
  std::uint64_t right = 0;
  if (match(&instruction, m_And(m_Value(), m_APInt(constant)))) return constant->countr_zero();
  if (match(&instruction, m_Shr(m_Value(), m_ConstantInt(right)))) return right;
  const bool is_shifted_back =
      instruction.hasOneUse() &&
      match(instruction.user_back(), m_Shr(m_Shl(m_Value(), m_ConstantInt(left)), m_ConstantInt(right)));
  return is_shifted_back && right > left ? right - left : 0;
}

/// LLVM has made shifts and masks of the row and the column in a grid whose width is a power of two.
void restore_divisions_of_index(llvm::Function& body) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(body))) {
    if (!match(&instruction, m_BinOp(m_TruncOrSelf(m_Specific(body.getArg(0))), m_ConstantInt()))) continue;
    const llvm::APInt* mask = nullptr;
    const bool is_column = match(&instruction, m_And(m_Value(), m_LowBitMask(mask)));
    const std::uint64_t bits = is_column ? mask->countr_one() : bits_discarded(instruction);
    if (bits > max_row_bits || bits + 1 >= instruction.getType()->getScalarSizeInBits() ||
        1U << bits < min_row_length)
      continue;
    llvm::IRBuilder<> builder(&instruction);
    llvm::Value* index = instruction.getOperand(0);
    llvm::Value* column = builder.CreateURem(index, llvm::ConstantInt::get(index->getType(), 1U << bits));
    if (is_column) {
      instruction.replaceAllUsesWith(column);
      instruction.eraseFromParent();
    } else {
      instruction.setOperand(0, builder.CreateSub(index, column));
    }
  }
}

}  // namespace

void make_canonical(llvm::Function& body, llvm::TargetMachine& machine) {
  run_passes(body, machine,
             "sroa,instcombine<no-verify-fixpoint>,scalarizer<load-store>,early-cse,loop-mssa(licm),adce,"
             "simplifycfg");
  branch_around_slow_choices(body);
  access_by_element(body);
  use_byte_offsets(body);
  restore_divisions_of_index(body);
  run_passes(body, machine, "lower-switch");
  for (llvm::BasicBlock& block : body) llvm::ConstantFoldTerminator(&block);
  llvm::removeUnreachableBlocks(body);
  run_passes(body, machine, "mergereturn,fix-irreducible,loop-simplify,lcssa");
}

}  // namespace ferry::compiler::cpu
