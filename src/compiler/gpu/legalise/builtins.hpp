// Compiler built-ins whose host meaning is wrong, or fatal, on a GPU.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// A trap raises, since a real one would kill the CUDA context. Hints go.
void lower_builtins(llvm::Module& module);

}  // namespace ferry::compiler
