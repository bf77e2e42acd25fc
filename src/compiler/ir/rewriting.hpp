// Small steps that the passes in this folder share.
#pragma once

#include <vector>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace ferry::compiler {

/// A snapshot, so that the caller may add and erase instructions as it goes.
template <class Kind>
std::vector<Kind*> instructions_of(llvm::Function& function) {
  std::vector<Kind*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<Kind>(&instruction)) found.push_back(match);
  }
  return found;
}

template <class Kind>
std::vector<Kind*> instructions_of(llvm::Module& module) {
  std::vector<Kind*> found;
  for (llvm::Function& function : module) llvm::append_range(found, instructions_of<Kind>(function));
  return found;
}

/// Erases `instruction`. `value` may be null if nothing uses the result.
inline void replace(llvm::Instruction& instruction, llvm::Value* value) {
  if (!instruction.use_empty()) instruction.replaceAllUsesWith(value);
  instruction.eraseFromParent();
}

/// A stack slot in the entry block.
inline llvm::AllocaInst* add_local(llvm::Function& function, llvm::Type* type) {
  llvm::BasicBlock& entry = function.getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

/// Calls a function that is declared here if the module lacks it.
llvm::CallInst* call_by_name(llvm::IRBuilder<>& builder, llvm::StringRef name, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments = {});

/// Stops the item and has the host run it. See support/primitives.hpp.
inline constexpr llvm::StringRef raise_name = "ferry_device_raise";
void call_raise(llvm::IRBuilder<>& builder);

/// Stops the item as refused, with an abi::Lack.
inline constexpr llvm::StringRef decline_name = "ferry_device_decline";

/// The direct calls of `function` that match its type.
std::vector<llvm::CallBase*> calls_of(llvm::Function& function);

/// Whether a chain of direct calls leads from `root` to the function called `name`.
bool reaches(llvm::Function& root, llvm::StringRef name);

/// Erases `function`, moving its name, body and uses to one of `type`. The caller repairs the calls.
llvm::Function& change_type(llvm::Function& function, llvm::FunctionType* type);

/// NotAtomic for an instruction that is not atomic.
inline llvm::AtomicOrdering ordering_of(const llvm::Instruction& instruction) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) return load->getOrdering();
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) return store->getOrdering();
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) return update->getOrdering();
  if (const auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction)) return fence->getOrdering();
  const auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction);
  return exchange != nullptr ? exchange->getMergedOrdering() : llvm::AtomicOrdering::NotAtomic;
}

/// Lets the optimiser merge, hoist and drop calls of `function`.
void mark_pure(llvm::Function& function);

bool is_indirect_call(const llvm::Instruction& instruction);

/// A constant that the runtime finds by its name.
void define_export(llvm::Module& module, llvm::StringRef name, llvm::Constant* value);

}  // namespace ferry::compiler
