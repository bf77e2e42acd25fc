// What the processor's SIMD instructions can do.
#pragma once

namespace ferry::compiler::cpu {

struct VectorUnit {
  unsigned bits = 128;          // of a register: SSE2, AVX2 or AVX-512
  bool prefetches_late = true;  // Zen does not, and streams a sixth more slowly if it is told what to fetch

  /// Mask registers, scatters, and 64-bit multiplication and conversion.
  bool is_avx512() const { return bits == 512; }
  bool has_rounding() const { return bits >= 256; }
  bool has_fma() const { return bits >= 256; }
  bool has_masked_access(unsigned element_bits) const {
    return is_avx512() || (bits == 256 && element_bits >= 32);
  }
};

}  // namespace ferry::compiler::cpu
