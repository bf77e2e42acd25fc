// A flattened recursion takes each thread of a warp a different time, and in the loops around it the quick
// ones would idle until the slowest has finished. So once enough are idle, the others are suspended. The idle
// ones go round the outer loops to their next call, and then all go on together.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// It leaves values in memory, for the last optimisation to take out.
void refill_warps(llvm::Module& module);

}  // namespace ferry::compiler
