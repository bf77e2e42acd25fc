// A GPU has no instruction for a division or a square root. ptxas refines a rough reciprocal, and then
// branches to a routine for extreme operands. It moves nothing across that branch, so a thread waits for each
// in turn. In loops ferry writes the refinement itself, with one branch for several operations. They then
// overlap, and the reciprocal of a divisor that does not change leaves the loop. The results are the same.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// For an x86 module, which has no rough reciprocals, the quick result is the true one where a GPU's would
/// be, and NaN elsewhere. Says whether anything changed.
bool quicken_arithmetic(llvm::Module& module);

}  // namespace ferry::compiler
