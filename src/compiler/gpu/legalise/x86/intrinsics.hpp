// Eigen, glm and xxHash choose SSE and AVX from predefined macros. Clang makes plain IR of most intrinsics;
// this does the same for the common remainder.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Leaves any other x86 intrinsic to be refused. Approximate reciprocals become exact.
void lower_x86_intrinsics(llvm::Module& module);

}  // namespace ferry::compiler
