#include "base/processor.hpp"

#include <cpuid.h>
#include <fmt/format.h>

#include <utility>

// glibc 2.36 spells its header for C alone.
#define _Bool bool  // NOLINT(bugprone-reserved-identifier)
#include <sys/platform/x86.h>
#undef _Bool

namespace ferry::runtime {

abi::InstructionSet best_instruction_set() {
  const bool level_3 = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA) && CPU_FEATURE_ACTIVE(BMI1) &&
                       CPU_FEATURE_ACTIVE(BMI2) && CPU_FEATURE_ACTIVE(F16C) && CPU_FEATURE_ACTIVE(LZCNT) &&
                       CPU_FEATURE_ACTIVE(MOVBE);
  const bool level_4 = CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512BW) &&
                       CPU_FEATURE_ACTIVE(AVX512CD) && CPU_FEATURE_ACTIVE(AVX512DQ) &&
                       CPU_FEATURE_ACTIVE(AVX512VL);
  if (!level_3) return abi::InstructionSet::sse2;
  return level_4 ? abi::InstructionSet::avx512 : abi::InstructionSet::avx2;
}

std::string processor_identity() {
  std::string identity;
  for (const auto [leaf, part] : {std::pair{1U, 0U}, {7U, 0U}, {7U, 1U}, {0xdU, 0U}, {0x80000001U, 0U}}) {
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;
    __get_cpuid_count(leaf, part, &a, &b, &c, &d);
    identity += fmt::format(" {:x}.{:x}.{:x}.{:x}", a, leaf == 1 ? 0 : b, c, d);  // there, b names the core
  }
  return identity;
}

}  // namespace ferry::runtime
