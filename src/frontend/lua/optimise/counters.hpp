// The counter of a loop such as `while n < 200 and ... do n = n + 1 end` is a double, since inference cannot
// bound it. As the int that it would be in C, it leaves the floating-point units to the real work.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::lua {

/// Needs registers promoted to phis, and each test still in a branch of its own.
void make_counters_integers(llvm::Function& function);

}  // namespace ferry::lua
