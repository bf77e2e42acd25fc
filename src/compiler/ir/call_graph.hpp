#pragma once

#include <llvm/ADT/SmallPtrSet.h>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// The functions that can reach themselves through direct calls.
llvm::SmallPtrSet<const llvm::Function*, 8> recursive_functions(llvm::Module& module);

}  // namespace ferry::compiler
