// A library's way of giving up, such as errx or MPI_Abort, is like abort: the host runs the item again, and
// the program then ends with the message and the status that it would have had.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Raises before each such call of a function that has no code. Exceptions must not have been lowered.
void raise_at_ending_calls(llvm::Module& module);

}  // namespace ferry::compiler
