// C calls through `int (*)()`, casts and old-style declarations, so a call's type may differ from its
// function's. On x86-64 that works whenever the values land in the right registers.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Hands each parameter the argument that would have shared its register. A call whose result would have
/// been rubbish on the host is left, to be refused.
void adapt_mismatched_calls(llvm::Module& module);

}  // namespace ferry::compiler
