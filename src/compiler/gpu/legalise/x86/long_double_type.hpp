// NVPTX cannot so much as move an x86_fp80.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Once no operation on that type is left, makes it i128, which has the same size and alignment in memory.
void erase_long_double_type(llvm::Module& module);

}  // namespace ferry::compiler
