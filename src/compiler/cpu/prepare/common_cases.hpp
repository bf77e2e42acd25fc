// Library functions that have no vector form, but are plain arithmetic for ordinary arguments.
#pragma once

#include "compiler/cpu/prepare/vector_unit.hpp"

namespace llvm {
class Function;
}

namespace ferry::compiler::cpu {

/// Computes fmod, ldexp, lround, lrint, and the quotient, modulus, argument, root and exponential of complex
/// doubles in place. The call stays for the arguments that need its care, such as infinities.
void expand_common_cases(llvm::Function& body, VectorUnit unit);

}  // namespace ferry::compiler::cpu
