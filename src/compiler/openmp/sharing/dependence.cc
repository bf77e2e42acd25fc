#include "compiler/openmp/sharing/dependence.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/writes.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
using llvm::Value;
namespace pattern = llvm::PatternMatch;

/// A smaller constant is more likely a part of the data's layout than a thread's share, and a dry run covers
/// a loop that is so short.
constexpr std::uint64_t least_constant_share = 100;

const llvm::AllocaInst* variable_read_by(const Instruction& step) {
  return llvm::isa<llvm::LoadInst>(step) ? llvm::dyn_cast<llvm::AllocaInst>(step.getOperand(0)) : nullptr;
}

bool keeps_distance(const Instruction& step) {
  return llvm::isa<llvm::SExtInst, llvm::ZExtInst>(step) || variable_read_by(step) != nullptr ||
         (llvm::isa<llvm::TruncInst>(step) && step.getType()->getScalarSizeInBits() >= 32) ||
         llvm::is_contained({Instruction::Add, Instruction::Sub}, step.getOpcode());
}

bool is_quotient(const Instruction& step) {
  const bool shifts = llvm::is_contained({Instruction::LShr, Instruction::AShr}, step.getOpcode());
  if (!shifts && !llvm::is_contained({Instruction::SDiv, Instruction::UDiv}, step.getOpcode())) return false;
  const auto* by = llvm::dyn_cast<llvm::ConstantInt>(step.getOperand(1));
  return by == nullptr ||
         (shifts ? 1ULL << by->getLimitedValue(63) : by->getLimitedValue()) >= least_constant_share;
}

bool is_remainder(const Instruction& step) {
  const auto quotient = pattern::m_IDiv(pattern::m_Value(), pattern::m_Value());
  return llvm::is_contained({Instruction::SRem, Instruction::URem, Instruction::And}, step.getOpcode()) ||
         match(&step, pattern::m_Sub(pattern::m_Value(), pattern::m_c_Mul(quotient, pattern::m_Value())));
}

}  // namespace

std::vector<Value*> sources_of(Value* value, Step passes) {
  llvm::SetVector<Value*, std::vector<Value*>> sources;
  sources.insert(value);
  for (std::size_t next = 0; next < sources.size(); ++next) {
    auto* step = llvm::dyn_cast<Instruction>(sources[next]);
    if (step == nullptr || (passes && !passes(*step))) continue;
    sources.insert_range(step->operand_values());
    if (variable_read_by(*step) == nullptr) continue;
    for (llvm::User* user : step->getOperand(0)->users()) {
      if (llvm::isa<llvm::StoreInst>(user)) sources.insert(user->getOperand(0));
    }
  }
  return sources.takeVector();
}

bool is_linear_in(Value* pointer, const Value& number) {
  const auto is_linear = [](const Instruction& step) {
    const auto* merge = llvm::dyn_cast<llvm::PHINode>(&step);
    if (merge != nullptr) {  // an inner loop's counter
      return llvm::any_of(merge->incoming_values(), [&](const Value* next) {
        return llvm::isa<llvm::BinaryOperator, llvm::GetElementPtrInst>(next) &&
               llvm::cast<Instruction>(next)->getOperand(0) == merge;
      });
    }
    return keeps_distance(step) || llvm::isa<llvm::GetElementPtrInst>(step) ||
           llvm::is_contained({Instruction::Mul, Instruction::Shl}, step.getOpcode());
  };
  const auto may_vary = [&](const Value* source) {
    return source == &number || llvm::isa<llvm::PHINode, llvm::AllocaInst>(source);
  };
  const std::vector<Value*> terms = sources_of(pointer, is_linear);
  return llvm::is_contained(terms, &number) && llvm::none_of(terms, [&](Value* term) {
           const auto* step = llvm::dyn_cast<Instruction>(term);
           return step != nullptr && !is_linear(*step) && llvm::any_of(sources_of(term), may_vary);
         });
}

llvm::StoreInst* find_update_by_quotient(llvm::Function& function, const Value& number,
                                         llvm::function_ref<bool(llvm::StoreInst&)> is_shared) {
  llvm::SmallPtrSet<const Value*, 4> quotients;
  for (Instruction& step : llvm::instructions(function)) {
    if (callee_name(&step).contains("critical") || callee_name(&step).ends_with("_lock")) return nullptr;
    const bool divides = is_quotient(step);
    if ((!divides && !is_remainder(step)) ||
        !llvm::is_contained(sources_of(step.getOperand(0), keeps_distance), &number))
      continue;
    if (!divides) return nullptr;  // the two together tell the numbers apart
    quotients.insert(&step);
  }
  if (quotients.empty()) return nullptr;
  for (Instruction& step : llvm::instructions(function)) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&step);
    if (store == nullptr || store->isAtomic() || !is_shared(*store)) continue;
    Value* place = store->getPointerOperand();
    const std::vector<Value*> sources =
        sources_of(place, [&](const Instruction& source) { return !quotients.contains(&source); });
    const auto reads_place = [&](const Value* source) {
      return llvm::isa<llvm::LoadInst>(source) && is_alike(llvm::getLoadStorePointerOperand(source), place);
    };
    if (!llvm::is_contained(sources, &number) &&
        llvm::any_of(sources, [&](const Value* source) { return quotients.contains(source); }) &&
        llvm::any_of(sources_of(store->getValueOperand()), reads_place))
      return store;
  }
  return nullptr;
}

}  // namespace ferry::compiler::openmp
