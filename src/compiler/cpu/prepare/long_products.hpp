// Hashes and random generators multiply two 64-bit integers into 128 bits, for which SIMD has no instruction.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::compiler::cpu {

/// Builds each such unsigned product from four products of 32-bit halves.
void split_long_products(llvm::Function& body);

}  // namespace ferry::compiler::cpu
