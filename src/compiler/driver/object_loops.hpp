// Finds the bodies of the loops that a module can launch, without running it.
#pragma once

#include <vector>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// See abi::PrecompiledLoop.
struct FoundLoop {
  llvm::Function* body;
  llvm::Function* strided = nullptr;
};

/// Defines a strided body for each loop that has columns.
std::vector<FoundLoop> find_loops(llvm::Module& module);

}  // namespace ferry::compiler
