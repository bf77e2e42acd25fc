// LLVM turns `x < 0 ? 0 : sqrt(x)` into a select, which computes both sides. A group can often skip one.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::compiler {

/// Puts a root, a division or a mathematical function that only one side of a select needs behind a branch.
void branch_around_slow_choices(llvm::Function& body);

}  // namespace ferry::compiler
