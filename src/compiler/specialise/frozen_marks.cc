#include "compiler/specialise/frozen_marks.hpp"

#include <llvm/IR/CFG.h>

#include "compiler/ir/rewriting.hpp"
#include "compiler/specialise/frozen_proof.hpp"

namespace ferry::compiler {
namespace {

constexpr llvm::StringLiteral mark_name = "ferry.frozen";
constexpr llvm::StringLiteral word_attribute = "ferry.word";
constexpr llvm::StringLiteral stale_attribute = "ferry.may_be_stale";

llvm::CallInst* add_mark(llvm::Instruction& before, llvm::MDNode* type) {
  llvm::IRBuilder<> builder(&before);
  llvm::CallInst* mark = call_by_name(builder, mark_name, builder.getVoidTy());
  mark->setMetadata(llvm::LLVMContext::MD_tbaa, type);
  llvm::Function& function = *mark->getCalledFunction();
  function.setMemoryEffects(llvm::MemoryEffects::readOnly() | llvm::MemoryEffects::inaccessibleMemOnly());
  function.setDoesNotThrow();
  function.setDoesNotFreeMemory();
  function.setNoSync();
  return mark;
}

void note_stale_words(llvm::Function& item, const AccessTypes& written) {
  for (const llvm::CallInst* mark : instructions_of<llvm::CallInst>(item)) {
    if (!is_frozen_mark(*mark) || !may_alias(written, {mark->getMetadata(llvm::LLVMContext::MD_tbaa)}))
      continue;
    const llvm::StringRef name = mark->getFnAttr(word_attribute).getValueAsString();
    if (llvm::Function* word = item.getParent()->getFunction(name)) word->addFnAttr(stale_attribute);
  }
}

using TypesByBlock = llvm::DenseMap<const llvm::BasicBlock*, AccessTypes>;

/// The types of the frozen loads that may come after each block.
TypesByBlock find_later_loads(llvm::Function& item) {
  TypesByBlock later;
  std::vector<std::pair<const llvm::BasicBlock*, llvm::MDNode*>> pending;
  for (const llvm::Instruction& instruction : llvm::instructions(item)) {
    if (is_frozen_mark(instruction))
      pending.emplace_back(instruction.getParent(), instruction.getMetadata(llvm::LLVMContext::MD_tbaa));
  }
  while (!pending.empty()) {
    const auto [block, type] = pending.back();
    pending.pop_back();
    for (const llvm::BasicBlock* earlier : llvm::predecessors(block)) {
      if (later[earlier].insert(type).second) pending.emplace_back(earlier, type);
    }
  }
  return later;
}

class Returns {
 public:
  llvm::DenseSet<const llvm::BasicBlock*> blocks_of(const llvm::Function& function) {
    std::vector<const llvm::BasicBlock*> pending;
    for (const llvm::BasicBlock& block : function) {
      if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) pending.push_back(&block);
    }
    llvm::DenseSet<const llvm::BasicBlock*> returning;
    while (!pending.empty()) {
      const llvm::BasicBlock* block = pending.back();
      pending.pop_back();
      if (returning.contains(block) || !is_passable(*block)) continue;
      returning.insert(block);
      for (const llvm::BasicBlock* earlier : llvm::predecessors(block)) {
        if (block->isLandingPad() || returns(*earlier->getTerminator())) pending.push_back(earlier);
      }
    }
    return returning;
  }

 private:
  bool is_passable(const llvm::BasicBlock& block) {
    return llvm::all_of(block,
                        [&](const llvm::Instruction& step) { return step.isTerminator() || returns(step); });
  }

  bool returns(const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee == nullptr || callee->isDeclaration()) return true;
    if (known_.try_emplace(callee, true).second) {
      const bool can_return = blocks_of(*callee).contains(&callee->getEntryBlock());
      known_[callee] = can_return;
    }
    return known_[callee];
  }

  llvm::DenseMap<const llvm::Function*, bool> known_;
};

}  // namespace

void mark_frozen(llvm::LoadInst& load, llvm::CallInst& word) {
  add_mark(load, load.getMetadata(llvm::LLVMContext::MD_tbaa))
      ->addFnAttr(
          llvm::Attribute::get(load.getContext(), word_attribute, word.getCalledFunction()->getName()));
}

void move_marks_to_writes(llvm::Function& item) {
  TypesByBlock later = find_later_loads(item);
  WrittenTypes written;
  llvm::DenseSet<llvm::BasicBlock*> after_invokes;
  std::vector<llvm::Instruction*> writes;
  for (llvm::BasicBlock& block : item) {
    AccessTypes loads = later.lookup(&block);
    for (llvm::Instruction& instruction : llvm::reverse(block)) {
      if (is_frozen_mark(instruction)) {
        loads.insert(instruction.getMetadata(llvm::LLVMContext::MD_tbaa));
      } else if (!loads.empty() && may_alias(written.by(instruction), loads)) {
        writes.push_back(&instruction);
      }
    }
  }
  const auto leads_to_load = [&](const llvm::BasicBlock* block) {
    return later.contains(block) || llvm::any_of(*block, is_frozen_mark);
  };
  AccessTypes all_written;
  for (llvm::Instruction* write : writes) {
    all_written.insert_range(written.by(*write));
    if (write->isTerminator())
      after_invokes.insert_range(llvm::make_filter_range(llvm::successors(write), leads_to_load));
  }

  note_stale_words(item, all_written);
  remove_frozen_marks(*item.getParent());
  for (llvm::BasicBlock* block : after_invokes) add_mark(*block->getFirstInsertionPt(), nullptr);
  for (llvm::Instruction* write : writes) {
    if (write->isTerminator()) continue;
    const bool is_store = llvm::isa<llvm::StoreInst>(write);
    add_mark(*write->getNextNode(), is_store ? write->getMetadata(llvm::LLVMContext::MD_tbaa) : nullptr);
  }
}

bool may_be_stale(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call != nullptr && call->hasFnAttr(stale_attribute);
}

bool is_frozen_mark(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call != nullptr && call->getCalledOperand()->getName() == mark_name;
}

bool remove_frozen_marks(llvm::Module& module) {
  llvm::Function* function = module.getFunction(mark_name);
  if (function == nullptr) return false;
  const bool had_marks = !function->use_empty();
  for (llvm::CallBase* mark : calls_of(*function)) mark->eraseFromParent();
  function->eraseFromParent();
  return had_marks;
}

llvm::DenseSet<const llvm::BasicBlock*> returning_blocks(const llvm::Function& function) {
  return Returns().blocks_of(function);
}

}  // namespace ferry::compiler
