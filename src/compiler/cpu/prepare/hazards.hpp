// Finds what makes it wrong to run several items in step on one thread.
//
// Items may run on different threads at once, so any interleaving of them is one that the program must
// allow already. What breaks is an item that waits for another, and state that belongs to the thread.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::compiler::cpu {

/// Throws StaysScalar for the first hazard on a returning path of `body` or of what it calls.
void refuse_hazards(llvm::Function& body);

}  // namespace ferry::compiler::cpu
