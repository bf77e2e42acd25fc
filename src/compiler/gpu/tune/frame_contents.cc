#include "compiler/gpu/tune/frame_contents.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {

void copy_parameters(llvm::Function& function) {
  for (llvm::Argument& parameter : function.args()) {
    if (!parameter.hasByValAttr()) continue;
    llvm::AllocaInst* copy = add_local(function, parameter.getParamByValType());
    copy->setAlignment(std::max(copy->getAlign(), parameter.getParamAlign().valueOrOne()));
    parameter.replaceAllUsesWith(copy);
    llvm::IRBuilder<>(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca())
        .CreateMemCpy(copy, copy->getAlign(), &parameter, parameter.getParamAlign(),
                      function.getDataLayout().getTypeAllocSize(copy->getAllocatedType()));
  }
}

void drop_local_promises(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    instruction.setMetadata(llvm::LLVMContext::MD_alias_scope, nullptr);
    instruction.setMetadata(llvm::LLVMContext::MD_noalias, nullptr);
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
      call->setTailCallKind(llvm::CallInst::TCK_None);
  }
}

void repeat_offsets(llvm::Function& function) {
  const std::vector offsets = instructions_of<llvm::GetElementPtrInst>(function);
  for (llvm::GetElementPtrInst* offset : llvm::reverse(offsets)) {
    if (!offset->hasAllConstantIndices()) continue;
    for (llvm::Use& use : llvm::make_early_inc_range(offset->uses())) {
      if (llvm::isa<llvm::PHINode>(use.getUser())) continue;
      llvm::Instruction* copy = offset->clone();
      copy->insertBefore(llvm::cast<llvm::Instruction>(use.getUser())->getIterator());
      use.set(copy);
    }
    if (offset->use_empty()) offset->eraseFromParent();
  }
}

llvm::Instruction* place_of(const llvm::Use& use) {
  auto* user = llvm::cast<llvm::Instruction>(use.getUser());
  const auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
  return phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : user;
}

void replace_each_use(llvm::Value& value, llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&)> make) {
  llvm::DenseMap<const llvm::Instruction*, llvm::Value*> made;
  for (llvm::Use& use : llvm::make_early_inc_range(value.uses())) {
    llvm::IRBuilder<> builder(place_of(use));
    llvm::Value*& replacement = made[place_of(use)];
    if (replacement == nullptr) replacement = make(builder);
    use.set(replacement);
  }
}

Blocks live_blocks(const llvm::Value& value, const llvm::BasicBlock& definition) {
  Blocks blocks;
  blocks.insert(&definition);
  for (const llvm::Use& use : value.uses()) {
    const llvm::BasicBlock* user = place_of(use)->getParent();
    for ([[maybe_unused]] const llvm::BasicBlock* block : llvm::inverse_depth_first_ext(user, blocks))
      continue;
  }
  return blocks;
}

bool lives_into(const llvm::AllocaInst& local,
                const llvm::SmallPtrSetImpl<const llvm::BasicBlock*>& targets) {
  llvm::DenseMap<const llvm::BasicBlock*, const llvm::LifetimeIntrinsic*> last_marker;
  for (const llvm::User* user : local.users()) {
    const auto* marker = llvm::dyn_cast<llvm::LifetimeIntrinsic>(user);
    if (marker == nullptr) continue;
    const llvm::LifetimeIntrinsic*& last = last_marker[marker->getParent()];
    if (last == nullptr || last->comesBefore(marker)) last = marker;
  }
  llvm::SetVector<const llvm::BasicBlock*> alive_at_end;
  for (const auto& [block, marker] : last_marker) {
    if (marker->getIntrinsicID() == llvm::Intrinsic::lifetime_start) alive_at_end.insert(block);
  }
  for (std::size_t k = 0; k < alive_at_end.size(); ++k) {
    for (const llvm::BasicBlock* next : llvm::successors(alive_at_end[k])) {
      if (targets.contains(next)) return true;
      if (!last_marker.contains(next)) alive_at_end.insert(next);
    }
  }
  return llvm::none_of(local.users(), [](const llvm::User* user) {
    const auto* marker = llvm::dyn_cast<llvm::LifetimeIntrinsic>(user);
    return marker != nullptr && marker->getIntrinsicID() == llvm::Intrinsic::lifetime_start;
  });
}

}  // namespace ferry::compiler
