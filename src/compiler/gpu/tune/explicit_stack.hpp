// A recursive call on a GPU saves most of the registers, and threads at different depths never run in step.
// So a cycle of small functions becomes one loop over a stack of frames, which hold just what is live across
// a call. It can then be inlined, and what it passes on unchanged stays in registers.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>

namespace llvm {
class Function;
class Instruction;
}  // namespace llvm

namespace ferry::compiler {

bool can_use_explicit_stack(const llvm::Function& function);

/// With `is_in_step` the threads of a warp wait for each other at every call and return.
/// `cycle` is a strongly connected set of functions. `overflow` must replace an `unreachable` that is reached
/// when the frames run out. False if a frame would be too large, and then they stay recursive.
bool use_explicit_stack(llvm::ArrayRef<llvm::Function*> cycle, bool is_in_step,
                        llvm::function_ref<void(llvm::Instruction&)> overflow);

}  // namespace ferry::compiler
