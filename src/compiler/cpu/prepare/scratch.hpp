// Turns an item's scratch memory (variable-length arrays, malloc, std::vector) into local arrays of a fixed
// size, which can then be interleaved by lane.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::compiler::cpu {

/// Moves each block whose address stays within the hot paths of `body`, and says whether there was one. A
/// request that does not fit takes a new cold path. Cold paths are then no longer fit to run.
bool move_scratch_to_stack(llvm::Function& body);

}  // namespace ferry::compiler::cpu
