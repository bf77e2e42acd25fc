// Compiler built-ins and library flags whose host meaning is wrong, or fatal, on a GPU.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// A trap raises, since a real one would kill the CUDA context. Hints go. The process reads as having several
/// threads, so that shared_ptr counts atomically.
void lower_builtins(llvm::Module& module);

}  // namespace ferry::compiler
