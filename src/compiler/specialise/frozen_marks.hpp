// A frozen load no longer reads memory, so the optimiser would feel free to drop or delay a write that comes
// before it: one that is soon overwritten, or that leads to an assertion which the stale value fails. The
// write would then escape the checks that are meant to find it.
//
// A mark stands for those checks until they exist. It is a call that reads memory and may not return.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Instructions.h>

namespace ferry::compiler {

/// Leaves a mark where the load is. `word` is what replaces it.
void mark_frozen(llvm::LoadInst& load, llvm::CallInst& word);

/// Replaces those marks by one after each write that may come before such a load and change it. Most items
/// are left with none.
void move_marks_to_writes(llvm::Function& item);

/// Whether the value is a word that stands for a load which such a write may come before.
bool may_be_stale(const llvm::Value& value);

bool is_frozen_mark(const llvm::Value& value);

/// False if there were none. Nothing may optimise stores between this and their checks.
bool remove_frozen_marks(llvm::Module& module);

/// The blocks from which the function can still return. Nothing else is worth freezing, and a mark there
/// would keep code that only builds an error's message.
llvm::DenseSet<const llvm::BasicBlock*> returning_blocks(const llvm::Function& function);

}  // namespace ferry::compiler
