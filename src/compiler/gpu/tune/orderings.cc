#include "compiler/gpu/tune/orderings.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

using llvm::AtomicOrdering;
using Instructions = std::vector<llvm::Instruction*>;

void relax(llvm::Instruction& atomic) {
  constexpr AtomicOrdering relaxed = AtomicOrdering::Monotonic;
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&atomic)) load->setOrdering(relaxed);
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&atomic)) store->setOrdering(relaxed);
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&atomic)) update->setOrdering(relaxed);
  if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&atomic)) {
    exchange->setSuccessOrdering(relaxed);
    exchange->setFailureOrdering(relaxed);
  }
}

bool is_written_in(const llvm::Instruction& instruction, llvm::StringRef function) {
  for (const llvm::DILocation* frame = instruction.getDebugLoc(); frame != nullptr;
       frame = frame->getInlinedAt()) {
    const llvm::DISubprogram& scope = *frame->getScope()->getSubprogram();
    if (scope.getName() == function) return scope.getFilename().ends_with("bits/shared_ptr_base.h");
    if (!scope.getName().starts_with("__")) return false;
  }
  return false;
}

/// Whether an item stops if it finds that it was the last owner.
bool stops_if_last(const llvm::Instruction& count) {
  return llvm::all_of(count.users(), [](const llvm::User* user) {
    const auto* test = llvm::dyn_cast<llvm::ICmpInst>(user);
    const auto* branch =
        test != nullptr && test->hasOneUse() ? llvm::dyn_cast<llvm::BranchInst>(test->user_back()) : nullptr;
    return branch != nullptr && test->isEquality() &&
           llvm::isa<llvm::UnreachableInst>(
               branch->getSuccessor(test->getPredicate() == llvm::CmpInst::ICMP_EQ ? 0 : 1)->getTerminator());
  });
}

/// A shared_ptr's count is ordered only so that its object is destroyed after the last use.
void relax_reference_counts(Instructions& ordered) {
  const bool destroys = llvm::any_of(ordered, [&](const llvm::Instruction* atomic) {
    return lowers_reference_count(*atomic) && !stops_if_last(*atomic);
  });
  std::erase_if(ordered, [&](llvm::Instruction* atomic) {
    const bool is_needless =
        is_written_in(*atomic, "_M_add_ref_copy") || (!destroys && lowers_reference_count(*atomic));
    if (is_needless) relax(*atomic);
    return is_needless;
  });
}

bool is_on_own_stack(const llvm::Instruction& instruction) {
  const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
  return instruction.isLifetimeStartOrEnd() ||
         (pointer != nullptr && llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer)));
}

struct Effects {
  bool reads = false;
  bool writes = false;
};

/// Adds what the function does to shared memory on one side of the atomic.
void add_effects(Effects& effects, llvm::Instruction& atomic, bool is_before) {
  for (const llvm::Instruction& other : llvm::instructions(*atomic.getFunction())) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&other);
    const bool adds =
        (!effects.writes && other.mayWriteToMemory()) || (!effects.reads && other.mayReadFromMemory());
    if (!adds || is_on_own_stack(other) || (call != nullptr && call->onlyAccessesInaccessibleMemory()))
      continue;
    if (is_before ? llvm::isPotentiallyReachable(other.getNextNode(), &atomic)
                  : llvm::isPotentiallyReachable(atomic.getNextNode(), &other)) {
      effects.reads |= other.mayReadFromMemory();
      effects.writes |= other.mayWriteToMemory();
    }
  }
}

/// Order shows only if one item acts before a release, another learns of that by an acquire and then acts,
/// and one of them writes.
bool can_be_observed(const Instructions& ordered) {
  Effects before;
  Effects after;
  for (llvm::Instruction* atomic : ordered) {
    if (llvm::isa<llvm::FenceInst>(atomic)) return true;
    const bool is_called = !atomic->getFunction()->use_empty();
    // A sequentially consistent load is also ordered after the item's own earlier stores.
    if (isAcquireOrStronger(ordering_of(*atomic)) && !atomic->use_empty()) {
      if (is_called || (llvm::isa<llvm::LoadInst>(atomic) &&
                        ordering_of(*atomic) == AtomicOrdering::SequentiallyConsistent))
        return true;
      add_effects(after, *atomic, false);
      Effects own;
      if (ordering_of(*atomic) == AtomicOrdering::SequentiallyConsistent) add_effects(own, *atomic, true);
      if (own.writes) return true;
    }
    if (isReleaseOrStronger(ordering_of(*atomic)))
      is_called ? void(before = {true, true}) : add_effects(before, *atomic, true);
  }
  return (before.writes && (after.reads || after.writes)) || (before.reads && after.writes);
}

}  // namespace

bool lowers_reference_count(const llvm::Instruction& atomic) { return is_written_in(atomic, "_M_release"); }

void relax_orderings(llvm::Module& module) {
  Instructions ordered = instructions_of<llvm::Instruction>(module);
  std::erase_if(ordered, [](const llvm::Instruction* instruction) {
    return !isStrongerThanMonotonic(ordering_of(*instruction));
  });
  relax_reference_counts(ordered);
  if (!can_be_observed(ordered)) llvm::for_each(llvm::make_pointee_range(ordered), relax);
}

}  // namespace ferry::compiler
