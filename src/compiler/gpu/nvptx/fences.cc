#include "compiler/gpu/nvptx/fences.hpp"

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {

void fence_atomics(llvm::Module& module) {
  using llvm::AtomicOrdering;
  const llvm::SyncScope::ID card = module.getContext().getOrInsertSyncScopeID("device");
  for (llvm::Instruction* instruction : instructions_of<llvm::Instruction>(module)) {
    if (llvm::getAtomicSyncScopeID(instruction) == llvm::SyncScope::System)
      llvm::setAtomicSyncScopeID(instruction, card);
    auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(instruction);
    if (update == nullptr) continue;
    const AtomicOrdering ordering = update->getOrdering();
    update->setOrdering(AtomicOrdering::Monotonic);
    if (isReleaseOrStronger(ordering)) {
      llvm::IRBuilder<>(update).CreateFence(
          ordering == AtomicOrdering::SequentiallyConsistent ? ordering : AtomicOrdering::Release, card);
    }
    if (isAcquireOrStronger(ordering))
      llvm::IRBuilder<>(update->getNextNode()).CreateFence(AtomicOrdering::Acquire, card);
  }
}

}  // namespace ferry::compiler
