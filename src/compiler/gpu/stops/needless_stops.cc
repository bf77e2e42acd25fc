#include "compiler/gpu/stops/needless_stops.hpp"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/item/argument_words.hpp"

namespace ferry::compiler {

namespace pattern = llvm::PatternMatch;

bool guard_unequal(Job& job, llvm::Value& value, std::uint64_t number) {
  if (!job.kernel.hints.specialise || !value.getType()->isIntOrPtrTy()) return false;
  // Values whose low bits differ are different, however they are widened.
  std::uint64_t mask = ~std::uint64_t{0};
  llvm::Value* inner = &value;
  while (true) {
    if (inner->getType()->isIntegerTy()) {
      mask &= llvm::maskTrailingOnes<std::uint64_t>(std::min(64U, inner->getType()->getIntegerBitWidth()));
    }
    if (!llvm::isa<llvm::ZExtInst, llvm::SExtInst, llvm::TruncInst, llvm::FreezeInst>(inner)) break;
    inner = llvm::cast<llvm::Instruction>(inner)->getOperand(0);
  }
  const std::optional<std::uint32_t> word = as_word(*inner);
  if (!word || (job.words[*word] & mask) == (number & mask)) return false;
  add_guard(
      job,
      {.value = {.terms = {{*word}}}, .mask = mask, .expected = {.constant = number & mask}, .equal = false});
  return true;
}

bool guard_narrow(Job& job, llvm::Value& value) {
  const auto* frozen = llvm::dyn_cast<llvm::FreezeInst>(&value);
  const std::optional<std::uint32_t> word = as_word(frozen != nullptr ? *frozen->getOperand(0) : value);
  if (!job.kernel.hints.specialise || !word || !value.getType()->isIntegerTy(64) ||
      job.words[*word] > UINT32_MAX)
    return false;
  add_guard(job, {.value = {.terms = {{*word}}}, .mask = ~std::uint64_t{UINT32_MAX}});
  return true;
}

void remove_needless_stops(Job& job) {
  for (llvm::BasicBlock& block : *job.item) {
    llvm::CmpPredicate comparison;
    llvm::Value* tested = nullptr;
    llvm::BasicBlock* if_true = nullptr;
    llvm::BasicBlock* if_false = nullptr;
    if (!match(block.getTerminator(),
               pattern::m_Br(pattern::m_ICmp(comparison, pattern::m_Value(tested), pattern::m_Zero()),
                             if_true, if_false)) ||
        !llvm::ICmpInst::isEquality(comparison)) {
      continue;
    }
    const bool tests_equal = comparison == llvm::ICmpInst::ICMP_EQ;
    if (llvm::isa<llvm::UnreachableInst>((tests_equal ? if_true : if_false)->getTerminator()) &&
        guard_unequal(job, *tested, 0)) {
      llvm::cast<llvm::BranchInst>(block.getTerminator())
          ->setCondition(llvm::ConstantInt::getBool(block.getContext(), !tests_equal));
      llvm::ConstantFoldTerminator(&block);
    }
  }
  llvm::removeUnreachableBlocks(*job.item);
}

}  // namespace ferry::compiler
