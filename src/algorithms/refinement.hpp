// One attempt at an integral in one dimension: halves many intervals in each round, until the errors add up
// to less than the tolerance. It runs on the host, where a round is a launch, and inside items.
#pragma once

#include <cstddef>
#include <span>

#include "ferry/integrand.hpp"

namespace ferry::algorithms {

struct Sampler {
  detail::SampleMany sample;
  void* integrand;
};

struct Attempt {
  std::span<const double> ends;  // of the segments, in rising order; the first and last may be infinite
  std::size_t intervals;         // to start with
  double finest;                 // below this distance from zero, they get no narrower
  bool trusts_ends;              // whether to ignore the samples nearest to the ends
  std::size_t budget;
};

struct Refined {
  Integral<> integral;
  double magnitude = 0;
  /// The trouble is at one place inside a segment, which lies between `integral.point` and this.
  double suspect_end = 0;
  bool has_suspect = false;
};

Refined refine(const Sampler& sampler, const Attempt& attempt, const Options& options);

}  // namespace ferry::algorithms
