// A function of libm is pure but for errno and the floating-point flags. Where no code can observe those, its
// calls are marked pure (*purified*), as -fno-math-errno would. Otherwise the mathematics is *watched*.
#pragma once

namespace llvm {
class Module;
}

namespace ferry::compiler {

/// Whether the code can tell when a function of libm is called: by errno, the rounding mode or the flags.
bool watches_mathematics(const llvm::Module& module);
void mark_mathematics_as_watched(llvm::Module& module);

/// Does nothing, and returns false, if the mathematics is watched.
bool purify_mathematics(llvm::Module& module);

/// LLVM does not know the functions of complex numbers, and would read every pointer again after them.
void mark_arithmetic_as_pure(llvm::Module& module);

/// Whether watching code came in late, as the target of an indirect call. The kernel must then be built
/// again, in a module that is marked from the start.
bool was_purified_wrongly(const llvm::Module& module);

}  // namespace ferry::compiler
