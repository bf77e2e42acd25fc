// The integral up to a singular end, from those over pieces that halve as they approach it.
//
// Near x^a or x^a log x the pieces form a sum of geometric series, whose limit Wynn's epsilon algorithm
// finds. QUADPACK trusts the limit as soon as it settles, and so takes 1 / sqrt(x + 1e-10) for 1 / sqrt(x).
// Here the pieces go much deeper than the limit needs, and it stands only if they keep to the pattern.
#pragma once

#include <cstddef>
#include <span>

#include "ferry/quadrature.hpp"

namespace ferry::algorithms {

inline constexpr std::size_t most_end_pieces = 64;

struct SeriesLimit {
  double value = 0;
  double error = detail::infinity;
  bool grows = false;          // the deepest pieces do not shrink
  bool ends_in_noise = false;  // so halving further would do harm
};

SeriesLimit sum_end_series(std::span<const detail::Estimate> pieces);

}  // namespace ferry::algorithms
