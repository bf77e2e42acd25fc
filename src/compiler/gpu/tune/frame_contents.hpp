// Finds what a recursive function must keep across its calls, and makes that little (explicit_stack.hpp).
#pragma once

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/IRBuilder.h>

namespace ferry::compiler {

using Blocks = llvm::df_iterator_default_set<const llvm::BasicBlock*>;

/// Has the function copy its `byval` parameters itself.
void copy_parameters(llvm::Function& function);

/// Drops the marks that hold for just one activation of the function.
void drop_local_promises(llvm::Function& function);

/// An address at a constant offset is found again at each use, so that only its base is saved, or nothing.
void repeat_offsets(llvm::Function& function);

/// Where code for a use goes.
llvm::Instruction* place_of(const llvm::Use& use);

/// Gives each use a value of its own. A phi has one for each block that it comes from.
void replace_each_use(llvm::Value& value, llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&)> make);

/// The blocks at whose start the value is live. The set holds its own block too.
Blocks live_blocks(const llvm::Value& value, const llvm::BasicBlock& definition);

/// Whether a local's life, as far as its markers tell, reaches into one of the blocks from outside.
bool lives_into(const llvm::AllocaInst& local, const llvm::SmallPtrSetImpl<const llvm::BasicBlock*>& targets);

}  // namespace ferry::compiler
