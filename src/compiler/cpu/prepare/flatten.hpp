// Brings all of an item's frequent work into one function, since only that function is vectorised.
#pragma once

namespace llvm {
class Function;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler::cpu {

/// Inlines every call on a hot path but recursive ones, up to a limit of size, and unrolls short loops so
/// that small arrays become values. `body` keeps its meaning as an ordinary function.
void flatten(llvm::Function& body, llvm::TargetMachine& machine);

}  // namespace ferry::compiler::cpu
