// Fuses multiplications and additions just where a function's own build would.
//
// Clang marks each `a * b + c` as one that may be fused, and leaves the choice to the processor that the code
// is built for. A kernel is built for another processor, and fusing changes results: sqrt(c * c - a * a) with
// c == a is no longer 0.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::compiler {

/// Makes the choice for the processor in the function's attributes. Without any, it changes nothing.
void settle_fusion(llvm::Function& function);

/// Metadata of an llvm.fmuladd whose result need not be that of the native code.
inline constexpr const char* optional_fusion_mark = "ferry.optional_fusion";

/// Parts those that a short loop waits for in every turn, since an addition alone ends sooner. Returns
/// whether there were any.
bool unfuse_running_sums(llvm::Function& function);

}  // namespace ferry::compiler
