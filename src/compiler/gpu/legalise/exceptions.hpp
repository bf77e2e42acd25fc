// C++ exceptions without an unwinder: a throw notes the exception in the thread's state and returns, and
// callers test for it. Only code that can run inside a `try` whose handler carries on pays for that.
// Any other throw leaves the item, so it raises on the spot and the host runs the item again.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Leaves no invoke, landing pad or resume, and adds calls to the support library.
void lower_exceptions(llvm::Module& module);

/// Whether some handler carries on. It must be asked before they are lowered.
bool recovers_from_exceptions(llvm::Module& module);

}  // namespace ferry::compiler
