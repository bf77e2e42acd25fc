// Small tools for the functions that the rewrite adds to a file.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace ferry::compiler::openmp {

/// A local function with one empty block, compiled as the original is.
llvm::Function* create_beside(llvm::Function& original, llvm::ArrayRef<llvm::Type*> parameters,
                              const char* name, llvm::Type* result = nullptr);

/// A plain call that does what the call or invoke does.
llvm::CallInst* call_again(llvm::CallBase& call, llvm::ArrayRef<llvm::Value*> arguments,
                           llvm::IRBuilder<>& builder);

/// Loads what does not change while the loop runs.
llvm::Value* load_fixed(llvm::IRBuilder<>& builder, llvm::Type* type, llvm::Value* closure,
                        std::uint64_t offset);

}  // namespace ferry::compiler::openmp
