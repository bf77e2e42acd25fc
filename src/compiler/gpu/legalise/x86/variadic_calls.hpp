// Clang expands va_arg for the x86-64 calling convention, which NVPTX does not follow. So each caller lays
// its arguments out as that convention would, and passes a ready va_list.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Gives each variadic function that has a body a last parameter in place of its `...`.
void lower_variadic_calls(llvm::Module& module);

}  // namespace ferry::compiler
