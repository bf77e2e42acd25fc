// An item that raises is run again on the host, so nothing that it does on a path that can only raise
// matters. Those paths build messages, often with streams that a GPU lacks, and cost registers.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Raises at the start of each such path, keeping the source line. Exceptions must have been lowered.
void raise_early(llvm::Module& module);

}  // namespace ferry::compiler
