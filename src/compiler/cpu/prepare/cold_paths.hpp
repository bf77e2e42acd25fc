// Takes rare paths (failed assertions, throws, messages, a static's first use) out of the function that is
// vectorised, so that what they contain cannot keep it scalar.
//
// A lane that takes such a path *leaves*: it waits until the other lanes have finished, and then makes one
// scalar call. If it has changed nothing outside its own stack, that call runs the whole item again.
// Otherwise the path must be one that never returns, and the call runs the rest of that path.
#pragma once

#include <string>

#include <llvm/ADT/SetVector.h>

namespace llvm {
class BasicBlock;
class Function;
class Instruction;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler::cpu {

using BlockSet = llvm::SetVector<llvm::BasicBlock*>;

/// The blocks from which a return can be reached.
BlockSet find_returning_blocks(llvm::Function& function);

/// The blocks on some path from entry to return that does nothing rare. Where there is no such path,
/// nothing counts as rare.
BlockSet find_hot_blocks(llvm::Function& function);

/// Replaces each path out of the hot blocks by a call followed by `unreachable`, which from here on means
/// that the lane is done. `restart` has the type and meaning of `body`. With `must_restart`, the cold
/// blocks of `body` are not fit to run. Gives a note for the user if an item may restart and then succeed.
///
/// A path that comes too late to restart may vanish once an earlier one no longer holds a local's address, as
/// with a std::function's destructor. Given a `machine`, it simplifies and looks again before it gives up.
std::string cut_cold_paths(llvm::Function& body, llvm::Function& restart, bool must_restart,
                           llvm::TargetMachine* machine);

/// Whether the item begins with a branch to which __builtin_expect_with_probability gives next to no chance.
bool has_declared_rare_path(const llvm::Function& body);

/// Whether this is the test of a static's guard, whose initialiser has been cut.
bool is_guard_test(const llvm::Instruction& instruction);

}  // namespace ferry::compiler::cpu
