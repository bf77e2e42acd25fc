// Reduces a function to the few forms that the analyses and the widening know.
#pragma once

namespace llvm {
class Function;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler::cpu {

/// Afterwards there are no switches, irreducible loops or arithmetic on vectors. Every address is a pointer
/// plus one offset in bytes. Each loop has a preheader and one latch, and its values leave it through phis.
void make_canonical(llvm::Function& body, llvm::TargetMachine& machine);

}  // namespace ferry::compiler::cpu
