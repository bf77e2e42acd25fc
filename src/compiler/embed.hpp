// Makes a module into a unit (abi/unit.hpp): it carries its own IR and registers it when loaded.
#pragma once

namespace llvm {
class Module;
}

namespace ferry::compiler {

/// Runs before optimisation. It lists every variable and every function whose address matters, which keeps
/// the optimiser from changing their layout or dropping them.
void embed_unit(llvm::Module& module);

/// Runs after optimisation, and lists the declarations that are still used. Listing one earlier could make a
/// link error of a call that the optimiser removes.
void list_declarations(llvm::Module& module);

}  // namespace ferry::compiler
