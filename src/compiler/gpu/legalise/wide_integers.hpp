// NVPTX cannot convert between reals and integers of 65 to 128 bits, and divides those a bit at a time.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Turns both into calls of the support library.
void lower_wide_integers(llvm::Module& module);

}  // namespace ferry::compiler
