// The full method in one dimension. It makes one attempt, and another whenever the first shows how to do
// better: with a break at a singular point that it found, with more samples, with fewer, or without a tail
// that has faded.
#pragma once

#include <cstddef>

#include "algorithms/refinement.hpp"

namespace ferry::algorithms {

// How many intervals it starts with.
inline constexpr std::size_t single_intervals = 1024;
inline constexpr std::size_t item_intervals = 32;

Integral<> integrate_line(const Sampler& sampler, const detail::Line& line, std::size_t intervals,
                          const Options& options);

/// What detail::integrate_serially points to.
Integral<> integrate_serially(detail::SampleMany sample, void* integrand, const detail::Line& line,
                              const Options& options);

}  // namespace ferry::algorithms
