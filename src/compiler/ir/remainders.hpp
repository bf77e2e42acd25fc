// A column is often written as `x - x / n * n`, and Clang writes those of a collapsed loop so. Interval
// arithmetic finds that difference three times as wide as all of x, where a remainder is below n.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::compiler {

/// It must come before InstCombine, which gives the difference many other forms.
void restore_remainders(llvm::Function& function);

}  // namespace ferry::compiler
