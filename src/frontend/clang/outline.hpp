// Finds the modules that can be loaded twice with nobody able to tell, whose native code can therefore wait
// (runtime/load/stand_in.hpp). Such a module runs nothing when loaded, changes no variable of its own, and
// lets no address of its own out.
#pragma once

#include <optional>
#include <vector>

#include "interface/clang_frontend.hpp"

namespace llvm {
class Module;
}

namespace ferry::frontend {

/// Nothing, for any other module. Either way the module is of no further use.
std::optional<abi::Outline> outline(llvm::Module& module, const std::vector<abi::Signature>& signatures);

}  // namespace ferry::frontend
