#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// LLVM 22 makes every `atomicrmw` a relaxed instruction, whatever its ordering, so this puts fences around
/// those that have one. It also confines each atomic to the card, since no other processor uses its memory
/// during a kernel.
void fence_atomics(llvm::Module& module);

}  // namespace ferry::compiler
