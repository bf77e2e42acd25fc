// One loop may have several kernels, which know different things: the targets of calls, and so some
// constants. LLVM would fold `sin(0.5)` with libm in one, or make a product of `pow(x, 2)`, where another
// calls libmvec.
//
// So each function is simplified once by itself, with what it calls directly, which is the same in every
// kernel. The calls that libmvec serves are then *pinned*: given names that LLVM knows nothing about.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
class Instruction;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// `simplify` cleans up the module and inlines. It is run so that no function imported since the last time
/// meets an older caller before its calls are pinned.
void simplify_and_pin(llvm::Module& module, llvm::function_ref<void()> simplify);

void pin_mathematics(llvm::Function& function);
bool is_pinned(const llvm::Instruction& instruction);
llvm::StringRef name_before_pinning(llvm::StringRef name);

}  // namespace ferry::compiler
