// Emits the function that runs a group of items, one to a lane.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::compiler::cpu {

struct Plan;

/// The new function is `i1(i64 first_index, ptr arguments, <lanes x i1> mask, ptr queue)`. The mask is never
/// empty. It returns false if an even or regular group has given up.
llvm::Function& widen(const Plan& plan, unsigned lanes);

}  // namespace ferry::compiler::cpu
