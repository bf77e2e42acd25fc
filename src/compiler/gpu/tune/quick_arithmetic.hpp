// A GPU has no instruction for a division or a square root. ptxas refines a rough reciprocal, and then
// branches to a routine for extreme operands. It moves nothing across that branch, so a thread waits for each
// in turn. In loops ferry writes the refinement itself, with one branch for several operations. They then
// overlap, and the reciprocal of a divisor that does not change leaves the loop. The results are the same.
#pragma once

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler {

struct RoughArithmetic;

/// Comes after the last optimisation, which would undo it. The emulator has no `rough` instructions.
void quicken_arithmetic(llvm::Module& module, llvm::TargetMachine& machine, const RoughArithmetic* rough);

}  // namespace ferry::compiler
