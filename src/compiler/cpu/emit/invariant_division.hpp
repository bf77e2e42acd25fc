// Division by a number that a loop does not change, done by multiplying, with exactly the same result.
//
// Intel's processors divide eight doubles in the time of four single divisions, so one division can hold a
// short loop to twice the speed of scalar code. With the reciprocal held in two parts, the first quotient
// is within one unit in the last place. Its remainder is then exact, and by Markstein's theorem one
// correction gives the correctly rounded quotient. Operands that could overflow or underflow on the way
// take a real division.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

/// Whether this is such a division, in a loop that the divider would hold back.
bool is_invariant_division(const Plan& plan, const llvm::Instruction& instruction);

llvm::Value* emit_invariant_division(GroupBuilder& builder, llvm::Value* dividend, llvm::Value* divisor);

}  // namespace ferry::compiler::cpu
