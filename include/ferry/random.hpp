#pragma once

#include <cstdint>

#include "ferry/ferry.h"

namespace ferry {

/// Random bits for one item: Random123's Philox4x32-10, keyed by the seed. Each pair of a seed and a stream
/// gives its own sequence, the same on every device. It works with the distributions of <random>.
class Random {
 public:
  using result_type = std::uint64_t;  // NOLINT(readability-identifier-naming): the standard's name

  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_{seed, stream, 0, {0, 0}} {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }

  result_type operator()() { return ferry_random_next(&state_); }

  /// Skips that many draws, in constant time.
  void discard(std::uint64_t count) {
    state_.position += count;
    state_.block = ferry_random_block(state_.seed, state_.stream, state_.position / 2);
  }

  /// Uniform between 0 and 1, and never either.
  double uniform() { return ferry_random_uniform(&state_); }

  /// Standard normal, from two draws.
  double normal() { return ferry_random_normal(&state_); }

 private:
  ferry_random state_;
};

}  // namespace ferry
