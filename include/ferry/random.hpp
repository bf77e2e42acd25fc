#pragma once

#include <cstdint>

#include "ferry/ferry.h"

namespace ferry {

/// Random bits for one item: Random123's Philox4x32-10, keyed by the seed. Each pair of a seed and a stream
/// gives its own sequence, the same on every device. It works with the distributions of <random>.
class Random {
 public:
  using result_type = std::uint64_t;  // NOLINT(readability-identifier-naming): the standard's name

  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : seed_(seed), stream_(stream) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }

  result_type operator()() {
    if (position_ % 2 == 0) block_ = ferry_random_block(seed_, stream_, position_ / 2);
    return position_++ % 2 == 0 ? block_.first : block_.second;
  }

  /// Skips that many draws, in constant time.
  void discard(std::uint64_t count) {
    position_ += count;
    block_ = ferry_random_block(seed_, stream_, position_ / 2);
  }

  /// Uniform between 0 and 1, and never either.
  double uniform() { return ferry_uniform_from_bits((*this)()); }

  /// Standard normal, from two draws.
  double normal() {
    const double radius = __builtin_sqrt(-2 * __builtin_log(uniform()));
    return radius * __builtin_cos(6.283185307179586 * uniform());
  }

 private:
  std::uint64_t seed_;
  std::uint64_t stream_;
  std::uint64_t position_ = 0;
  ferry_random_bits block_{};
};

}  // namespace ferry
