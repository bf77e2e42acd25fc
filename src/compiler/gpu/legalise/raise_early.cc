#include "compiler/gpu/legalise/raise_early.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/rewriting.hpp"
#include "compiler/ir/source_lines.hpp"
#include "compiler/specialise/frozen_marks.hpp"

namespace ferry::compiler {
namespace {

bool is_raise(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() == raise_name;
}

/// How the paths from a block end. Later kinds outrank earlier ones.
struct Fate {
  enum Kind { unknown, library_raises, user_raises, undecided };

  Kind kind = unknown;
  llvm::DILocation* location = nullptr;

  /// The library's own checks, as of a message's length, give way to the user's raise that they lead up to.
  /// Between two of the user's, the item must still choose.
  bool absorb(const Fate& other) {
    const bool conflict =
        kind == user_raises && other.kind == user_raises && describe(*location) != describe(*other.location);
    if (!conflict && other.kind <= kind) return false;
    *this = conflict ? Fate{undecided} : other;
    return true;
  }
};

Fate fate_of_exit(llvm::BasicBlock& block) {
  const auto raise = llvm::find_if(block, is_raise);
  if (raise != block.end()) llvm::changeToUnreachable(raise->getNextNode());
  // What follows was decided on frozen values, which the write before the mark may yet prove stale.
  if (llvm::any_of(block, is_frozen_mark)) return {Fate::undecided};
  if (raise != block.end()) {
    llvm::DILocation* location = raise->getDebugLoc().get();
    return {location != nullptr && is_users_code(*location) ? Fate::user_raises : Fate::library_raises,
            location};
  }
  // Any call before `unreachable` may be one that stops the item in another way. What the library declines,
  // as in printing a message, the host can do on its way to the raise.
  const auto* last = llvm::dyn_cast_if_present<llvm::CallInst>(block.getTerminator()->getPrevNode());
  if (last != nullptr && last->getCalledOperand()->getName() == decline_name) return {};
  const bool leaves = llvm::isa<llvm::ReturnInst>(block.getTerminator()) ||
                      (llvm::succ_empty(&block) && llvm::any_of(block, llvm::IsaPred<llvm::CallInst>));
  return {leaves ? Fate::undecided : Fate::unknown};
}

void cut_paths(llvm::Function& function) {
  llvm::DenseMap<llvm::BasicBlock*, Fate> fates;
  llvm::SmallVector<llvm::BasicBlock*> changed;
  for (llvm::BasicBlock& block : function) {
    if (fates[&block].absorb(fate_of_exit(block))) changed.push_back(&block);
  }
  while (!changed.empty()) {
    llvm::BasicBlock* block = changed.pop_back_val();
    for (llvm::BasicBlock* earlier : llvm::predecessors(block)) {
      if (fates[earlier].absorb(fates[block])) changed.push_back(earlier);
    }
  }

  for (llvm::BasicBlock& block : function) {
    const Fate& fate = fates[&block];
    if (fate.kind == Fate::unknown || fate.kind == Fate::undecided) continue;
    llvm::changeToUnreachable(&*block.getFirstNonPHIIt());
    llvm::IRBuilder<> builder(block.getTerminator());
    builder.SetCurrentDebugLocation(fate.location);
    call_raise(builder);
  }
  llvm::EliminateUnreachableBlocks(function);
}

}  // namespace

void raise_early(llvm::Module& module) {
  llvm::Function* raise = module.getFunction(raise_name);
  if (raise == nullptr) return;
  llvm::SetVector<llvm::Function*> pending;
  for (llvm::CallBase* call : calls_of(*raise)) pending.insert(call->getFunction());

  while (!pending.empty()) {
    llvm::Function& function = *pending.pop_back_val();
    cut_paths(function);
    if (!is_raise(function.front().front())) continue;
    for (llvm::CallBase* call : calls_of(function)) {
      llvm::Function* caller = call->getFunction();
      llvm::InlineFunctionInfo unused;
      if (llvm::InlineFunction(*call, unused).isSuccess()) pending.insert(caller);
    }
  }
}

}  // namespace ferry::compiler
