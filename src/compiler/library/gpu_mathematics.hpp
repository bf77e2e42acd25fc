// libm on a GPU. What its vendor's library lacks, and what writes through a pointer, is in support/library.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class FunctionType;
class Instruction;
class LLVMContext;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Whether a declaration may stay undefined, because the GPU or its library has the function.
bool is_device_mathematics(llvm::StringRef name);

/// If the operation must become a call of that library, the name of its double version. Otherwise empty.
llvm::StringRef gpu_library_name(const llvm::Instruction& instruction);
inline bool needs_gpu_library(const llvm::Instruction& instruction) {
  return !gpu_library_name(instruction).empty();
}

/// The prototype of a function that may stay undefined, or null.
llvm::FunctionType* mathematics_prototype(llvm::StringRef name, llvm::LLVMContext& context);

/// Turns libm's calls into intrinsics, or else marks them pure: for a GPU the optimiser knows no library.
void expose_mathematics(llvm::Module& module);

}  // namespace ferry::compiler
