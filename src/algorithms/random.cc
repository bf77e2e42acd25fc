#include <bit>
#include <numbers>

#include "ferry/ferry.h"

namespace {

uint32_t low(uint64_t word) { return static_cast<uint32_t>(word); }
uint32_t high(uint64_t word) { return static_cast<uint32_t>(word >> 32); }

/// Rounds of Salmon and others' Philox4x32. They are not a loop, so that every kernel has them in a row.
template <int Rounds>
[[gnu::always_inline]] inline ferry_random_bits philox(uint32_t a, uint32_t b, uint32_t c, uint32_t d,
                                                       uint32_t key_0, uint32_t key_1) {
  if constexpr (Rounds == 0) {
    return {a | uint64_t{b} << 32, c | uint64_t{d} << 32};
  } else {
    const uint64_t first = uint64_t{0xD2511F53} * a;
    const uint64_t second = uint64_t{0xCD9E8D57} * c;
    return philox<Rounds - 1>(high(second) ^ b ^ key_0, low(second), high(first) ^ d ^ key_1, low(first),
                              key_0 + 0x9E3779B9, key_1 + 0xBB67AE85);
  }
}

}  // namespace

ferry_random_bits ferry_random_block(uint64_t seed, uint64_t stream, uint64_t block) {
  return philox<10>(low(block), high(block), low(stream), high(stream), low(seed), high(seed));
}

double ferry_uniform_from_bits(uint64_t bits) {
  // The mantissa of a number between 1 and 2. AVX2 could not convert a 64-bit integer.
  return std::bit_cast<double>(std::bit_cast<uint64_t>(1.0) | bits >> 12) - (1 - 0x1p-53);
}

uint64_t ferry_random_next(ferry_random* random) {
  if (random->position++ % 2 == 1) return random->block.second;
  random->block = ferry_random_block(random->seed, random->stream, random->position / 2);
  return random->block.first;
}

double ferry_random_uniform(ferry_random* random) {
  return ferry_uniform_from_bits(ferry_random_next(random));
}

double ferry_random_normal(ferry_random* random) {
  const double radius = __builtin_sqrt(-2 * __builtin_log(ferry_random_uniform(random)));
  return radius * __builtin_cos(2 * std::numbers::pi * ferry_random_uniform(random));
}
