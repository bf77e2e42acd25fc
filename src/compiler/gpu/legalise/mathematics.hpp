// libm on a GPU. What libdevice lacks, and what writes through a pointer, is in support/library.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class FunctionType;
class Instruction;
class LLVMContext;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Whether a declaration may stay undefined, because libdevice or the GPU itself has the function.
bool is_device_mathematics(llvm::StringRef name);

/// Whether it becomes a call of libdevice.
bool needs_libdevice(const llvm::Instruction& instruction);

/// The prototype of such a function, or null.
llvm::FunctionType* mathematics_prototype(llvm::StringRef name, llvm::LLVMContext& context);

/// Turns libm's calls into intrinsics, or else marks them pure: for NVPTX the optimiser knows no library.
void expose_mathematics(llvm::Module& module);

/// The last step before libdevice is linked, for PTX only. Rewrites libm's calls, and the operations that
/// NVPTX lacks or does inexactly, as calls of __nv_ functions.
void call_libdevice(llvm::Module& module);

}  // namespace ferry::compiler
