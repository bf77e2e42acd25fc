#include "compiler/gpu/stops/needless_stops.hpp"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/item/argument_words.hpp"

namespace ferry::compiler {

namespace pattern = llvm::PatternMatch;

bool guard_unequal(Job& job, llvm::Value& value, std::uint64_t number, unsigned low_bits) {
  if (!job.kernel.hints.specialise || !value.getType()->isIntOrPtrTy()) return false;
  // Values whose low bits differ are different, however they are widened.
  llvm::Value* inner = &value;
  while (true) {
    if (inner->getType()->isIntegerTy())
      low_bits = std::min(low_bits, inner->getType()->getIntegerBitWidth());
    if (!llvm::isa<llvm::ZExtInst, llvm::SExtInst, llvm::TruncInst, llvm::FreezeInst>(inner)) break;
    inner = llvm::cast<llvm::Instruction>(inner)->getOperand(0);
  }
  // A product, such as the size of a plane, ends in as many zeros as its factors together.
  if (llvm::Value* left = nullptr, *right = nullptr;
      number == 0 && low_bits >= 16 &&
      match(inner, pattern::m_Mul(pattern::m_Value(left), pattern::m_Value(right)))) {
    return guard_unequal(job, *left, 0, low_bits / 2) && guard_unequal(job, *right, 0, low_bits / 2);
  }
  const auto mask = llvm::maskTrailingOnes<std::uint64_t>(low_bits);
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

namespace {

bool guard_not_negative(Job& job, llvm::Value& value) {
  const std::optional<std::uint32_t> word = as_word(value);
  if (!job.kernel.hints.specialise || !word || !value.getType()->isIntegerTy()) return false;
  const std::uint64_t sign = std::uint64_t{1} << (value.getType()->getIntegerBitWidth() - 1);
  if ((job.words[*word] & sign) != 0) return false;
  add_guard(job, {.value = {.terms = {{*word}}}, .mask = sign});
  return true;
}

/// Whether a guard now keeps the comparison from holding. The last two are how counts are checked.
bool rule_out(Job& job, llvm::ICmpInst::Predicate comparison, llvm::Value& tested, llvm::Value& bound) {
  const bool is_zero = match(&bound, pattern::m_Zero());
  const auto* number = llvm::dyn_cast<llvm::ConstantInt>(&bound);
  switch (comparison) {
    case llvm::ICmpInst::ICMP_EQ: return is_zero && guard_unequal(job, tested, 0);
    case llvm::ICmpInst::ICMP_SLT: return is_zero && guard_not_negative(job, tested);
    case llvm::ICmpInst::ICMP_UGT:
      return number != nullptr && number->getValue().uge(UINT32_MAX) && guard_narrow(job, tested);
    default: return false;
  }
}

}  // namespace

void remove_needless_stops(Job& job) {
  for (llvm::BasicBlock& block : *job.item) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    const auto* test = branch != nullptr && branch->isConditional()
                           ? llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition())
                           : nullptr;
    if (test == nullptr) continue;
    for (const bool outcome : {true, false}) {
      if (llvm::isa<llvm::UnreachableInst>(branch->getSuccessor(outcome ? 0 : 1)->getTerminator()) &&
          rule_out(job, outcome ? test->getPredicate() : test->getInversePredicate(), *test->getOperand(0),
                   *test->getOperand(1))) {
        branch->setCondition(llvm::ConstantInt::getBool(block.getContext(), !outcome));
        llvm::ConstantFoldTerminator(&block);
        break;
      }
    }
  }
  llvm::removeUnreachableBlocks(*job.item);
}

}  // namespace ferry::compiler
