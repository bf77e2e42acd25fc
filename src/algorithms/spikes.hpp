// Follows up what only one or two of an interval's samples have seen.
#pragma once

#include <cstddef>
#include <span>

#include "algorithms/refinement.hpp"

namespace ferry::algorithms {

struct Stretch {
  double low;
  double high;
  detail::Axis axis;
};

/// The place of the one sample that strays from a curve through the others, or else NaN.
double find_outlier(const Stretch& stretch, std::span<const double> samples);

struct Summit {
  double place = 0;
  double height = 0;
  std::size_t evaluations = 0;
};

inline constexpr std::size_t most_climb_samples = 256;

/// The top of the peak whose foot is the largest sample.
Summit climb_spike(const Sampler& sampler, const Stretch& stretch, std::span<const double> samples);

}  // namespace ferry::algorithms
