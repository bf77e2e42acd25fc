// Links in the run-time functions, and removes the tags and allocations that the code does not need. What is
// left is optimised later, as C is.
#pragma once

#include <string>

namespace llvm {
class Module;
}

namespace ferry::lua {

void optimise(llvm::Module& module);

std::string to_bitcode(const llvm::Module& module);

}  // namespace ferry::lua
