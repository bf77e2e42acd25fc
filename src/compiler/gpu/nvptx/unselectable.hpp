// LLVM's NVPTX back end ends the process on much that it cannot select, and miscompiles some of the rest.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace llvm {
class Instruction;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Each instruction that must not reach the back end, with a noun phrase for the user, such as "arithmetic
/// on __float128". What call_libdevice rewrites passes, and so do variable-length allocas and calls of
/// undefined functions. Phi nodes are never listed: what makes their values is.
std::vector<std::pair<llvm::Instruction*, std::string>> find_unselectable(llvm::Module& module);

}  // namespace ferry::compiler
