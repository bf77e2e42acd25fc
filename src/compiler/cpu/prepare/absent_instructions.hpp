// A program may hold code for a wider processor, behind a test of its own. LLVM cannot compile that for this
// one.
#pragma once

namespace llvm {
class Module;
}

namespace ferry::compiler::cpu {

/// Traps, as the instruction itself would, at each intrinsic of a vector extension that this processor lacks.
void trap_at_absent_instructions(llvm::Module& module);

}  // namespace ferry::compiler::cpu
