// Removes from imported IR what depends on the flags that its file was compiled with.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Drops the processor, optimisation level and hardening that the function was built for, and keeps its full
/// name in its line table, where call chains find it after inlining. Running it again changes nothing.
void normalise(llvm::Function& function, llvm::StringRef source_name);

/// Tells the module what is true of any kernel: it is inside an item, its ferry::Arrays are where it runs
/// and, unless it watches for them, libm has no side effects.
void assume_kernel(llvm::Module& module);
/// Whether the code can tell when a function of libm is called: by errno, the rounding mode or the flags.
bool watches_mathematics(const llvm::Module& module);
/// Whether such code came in late, as the target of an indirect call. The kernel must then be built again, in
/// a module that is marked from the start.
bool was_purified_wrongly(const llvm::Module& module);
void mark_mathematics_as_watched(llvm::Module& module);

/// From the next assume_kernel on, the optimiser adds no load that the source does not make.
void forbid_speculation(llvm::Module& module);

}  // namespace ferry::compiler
