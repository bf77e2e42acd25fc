// Whether an item runs in a lane or by itself depends on the kernel, and so on the cache and on earlier
// launches. So that its result does not, scalar code gets the arithmetic of the lanes.
#pragma once

#include "compiler/cpu/prepare/vector_unit.hpp"

namespace llvm {
class Function;
class Module;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler::cpu {

VectorUnit find_vector_unit(const llvm::TargetMachine& machine);

/// Whether a pinned function, with the lanes' arithmetic, could give other bits than its native code. So
/// could what it calls through a pointer.
bool differs_from_native(const llvm::Function& function);

/// Sends the function's pinned calls to libmvec. If they are watched, they keep libm's side effects.
void call_libmvec(llvm::Function& function, VectorUnit unit, bool is_watched);

/// Gives the lanes' arithmetic to every function but the one that has the `lanes`.
void match_lanes(llvm::Module& module, VectorUnit unit, const llvm::Function* lanes = nullptr);

/// The same for a module with no lanes, which is then ready for code generation.
void optimise_scalar_code(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace ferry::compiler::cpu
