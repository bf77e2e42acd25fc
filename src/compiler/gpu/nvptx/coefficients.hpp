// An instruction has room for only the upper half of a double. ptxas builds any other with two instructions,
// where one would fetch it from constant memory. The mathematical functions are mostly such coefficients.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// After the last optimisation.
void tabulate_coefficients(llvm::Module& module);

}  // namespace ferry::compiler
