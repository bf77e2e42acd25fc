// The x86 assembly in portable headers: optimisation barriers, comments, spin-loop hints and Eigen's few
// instructions.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Replaces those by plain IR, and leaves any other assembly to be refused.
void lower_inline_assembly(llvm::Module& module);

}  // namespace ferry::compiler
