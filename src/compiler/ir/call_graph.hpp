#pragma once

#include <llvm/ADT/SmallPtrSet.h>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// The functions that can reach themselves through direct calls.
llvm::SmallPtrSet<const llvm::Function*, 8> recursive_functions(llvm::Module& module);

/// Whether an item could get a pointer to the function, and so call it. Being listed for the runtime, or
/// registered to run at exit, gives it none.
bool may_be_called_through_pointer(const llvm::Function& function);

}  // namespace ferry::compiler
