// PTX cannot take the address of a label.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Numbers the labels, and turns each `goto *` into a switch. The host's copy of a table of labels holds
/// the host's addresses, so the device gets a copy of its own. Any other address raises.
void lower_computed_gotos(llvm::Module& module);

}  // namespace ferry::compiler
