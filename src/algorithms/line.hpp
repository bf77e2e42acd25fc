// The full method in one dimension. It makes one attempt, and another whenever the first shows how to do
// better: with a break at a singular point that it found, with more samples, with fewer, or without a tail
// that has faded.
#pragma once

#include <cstddef>

#include "algorithms/refinement.hpp"

namespace ferry::algorithms {

struct Effort {
  std::size_t intervals;  // to start with
  std::size_t budget;     // of evaluations, unless the options give one
};

Integral<> integrate_line(const Sampler& sampler, const detail::Line& line, Effort effort,
                          const Options& options);

/// What detail::integrate_serially points to.
Integral<> integrate_serially(detail::SampleMany sample, void* integrand, const detail::Line& line,
                              const Options& options);

}  // namespace ferry::algorithms
