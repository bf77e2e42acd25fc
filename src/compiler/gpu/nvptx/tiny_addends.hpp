#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// The card's atomic addition of floats takes subnormal numbers for zero, which LLVM 22 ignores:
/// https://github.com/llvm/llvm-project/pull/200732. Only a tiny addend can tell, so such a one goes by
/// compare-and-swap. It comes after `fence_atomics`.
void add_tiny_floats_exactly(llvm::Module& module);

}  // namespace ferry::compiler
