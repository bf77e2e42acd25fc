// Removes from imported IR what depends on the flags that its file was compiled with.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
}  // namespace llvm

namespace ferry::compiler {

/// Drops the processor, optimisation level and hardening that the function was built for, and keeps its full
/// name in its line table, where call chains find it after inlining. Running it again changes nothing.
void normalise(llvm::Function& function, llvm::StringRef source_name);

}  // namespace ferry::compiler
