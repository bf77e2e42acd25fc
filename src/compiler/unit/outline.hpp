// Describes a module for a stand-in (runtime/load/stand_in.hpp): its IR and constants, with no native code.
#pragma once

#include <optional>
#include <string_view>

#include "interface/clang_frontend.hpp"

namespace llvm {
class Module;
}

namespace ferry::compiler {

/// The module has an abi::exports_name, and changes no variable of its own. The named one, if any, is left
/// unplaced with its name. Nothing if a constant holds an address. Either way the module is of no further
/// use.
std::optional<abi::Outline> outline_unit(llvm::Module& module, std::string_view variable_left_out = "");

}  // namespace ferry::compiler
