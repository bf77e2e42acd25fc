#define R123_USE_SSE 0
#include <Random123/philox.h>

#include <bit>
#include <numbers>

#include "ferry/ferry.h"

ferry_random_bits ferry_random_block(uint64_t seed, uint64_t stream, uint64_t block) {
  const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
  const auto high = [](uint64_t word) { return static_cast<uint32_t>(word >> 32); };
  const philox4x32_ctr_t counter{{low(block), high(block), low(stream), high(stream)}};
  const philox4x32_key_t key{{low(seed), high(seed)}};
  const philox4x32_ctr_t bits = philox4x32(counter, key);
  return {bits.v[0] | uint64_t{bits.v[1]} << 32, bits.v[2] | uint64_t{bits.v[3]} << 32};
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
