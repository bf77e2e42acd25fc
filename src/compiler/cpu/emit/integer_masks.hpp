// Before AVX-512 a mask is an ordinary vector. LLVM packs a vector of i1 into narrow elements wherever it
// crosses from one block to another, and unpacks it for each use, which can cost more than a loop's work.
#pragma once

#include "compiler/cpu/prepare/vector_unit.hpp"

namespace llvm {
class Function;
}

namespace ferry::compiler::cpu {

/// Holds masks in the sign bits of integers of `element_bits`. This comes last, as instcombine would undo it.
void use_integer_masks(llvm::Function& function, unsigned lanes, unsigned element_bits, VectorUnit unit);

}  // namespace ferry::compiler::cpu
