#pragma once

#include <cpuid.h>

struct cpuid_feature {
  unsigned present[4];
  unsigned active[4];
};

extern "C" [[gnu::weak]] const cpuid_feature* __x86_get_cpuid_feature_leaf(unsigned index);

/// `index` is glibc's number for a leaf of cpuid. `word` counts from eax to edx.
static inline bool is_feature_active(unsigned index, unsigned word, unsigned bit, bool system_saves_state) {
  if (__x86_get_cpuid_feature_leaf != nullptr)
    return (__x86_get_cpuid_feature_leaf(index)->active[word] >> bit & 1) != 0;
  constexpr unsigned leaves[] = {1, 7, 0x80000001};
  unsigned words[4] = {};
  __get_cpuid_count(leaves[index], 0, &words[0], &words[1], &words[2], &words[3]);
  return system_saves_state && (words[word] >> bit & 1) != 0;
}

#define CPU_FEATURE_ACTIVE(name) (__builtin_cpu_init(), FERRY_HAS_##name)
#define FERRY_HAS_FMA is_feature_active(0, 2, 12, __builtin_cpu_supports("avx"))
#define FERRY_HAS_MOVBE is_feature_active(0, 2, 22, true)
#define FERRY_HAS_F16C is_feature_active(0, 2, 29, __builtin_cpu_supports("avx"))
#define FERRY_HAS_BMI1 is_feature_active(1, 1, 3, true)
#define FERRY_HAS_AVX2 is_feature_active(1, 1, 5, __builtin_cpu_supports("avx"))
#define FERRY_HAS_BMI2 is_feature_active(1, 1, 8, true)
#define FERRY_HAS_AVX512F is_feature_active(1, 1, 16, __builtin_cpu_supports("avx512f"))
#define FERRY_HAS_AVX512DQ is_feature_active(1, 1, 17, __builtin_cpu_supports("avx512f"))
#define FERRY_HAS_AVX512CD is_feature_active(1, 1, 28, __builtin_cpu_supports("avx512f"))
#define FERRY_HAS_AVX512BW is_feature_active(1, 1, 30, __builtin_cpu_supports("avx512f"))
#define FERRY_HAS_AVX512VL is_feature_active(1, 1, 31, __builtin_cpu_supports("avx512f"))
#define FERRY_HAS_LZCNT is_feature_active(2, 2, 5, true)
