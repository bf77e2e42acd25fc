#include "algorithms/end_series.hpp"

#include <algorithm>
#include <cmath>

namespace ferry::algorithms {
namespace {

using detail::Estimate;
using Pieces = std::span<const Estimate>;

constexpr double largest_ratio = 0.9995;
constexpr std::size_t most_series = 4;

double doubt(const Estimate& piece) {
  return piece.error + piece.left_error + piece.right_error + piece.noise;
}
double roughness(const Estimate& piece) { return doubt(piece) / std::abs(piece.value); }
double ratio(Pieces pieces, std::size_t k) { return pieces[k].value / pieces[k - 1].value; }

/// Leaves out the depths where the pieces are no longer smooth.
Pieces smooth_part(Pieces pieces) {
  constexpr double too_rough = 1e-4;
  for (std::size_t k = 1; k < pieces.size(); ++k) {
    if (!std::isfinite(pieces[k].value) || pieces[k - 1].value == 0 ||
        (roughness(pieces[k]) > too_rough && roughness(pieces[k - 1]) > too_rough)) {
      return pieces.first(k);
    }
  }
  return pieces;
}

/// The first piece from which on the pieces shrink, by ratios that change less and less.
std::size_t start_of_pattern(Pieces pieces) {
  double deeper_change = 0;
  for (std::size_t k = pieces.size() - 1; k >= 2; --k) {
    const double change = std::abs(ratio(pieces, k) - ratio(pieces, k - 1));
    const double noise = 30 * std::max(roughness(pieces[k - 1]), roughness(pieces[k - 2])) + 1e-12;
    if (!(ratio(pieces, k) > 0 && ratio(pieces, k) < largest_ratio) || deeper_change > 1.5 * change + noise) {
      return k;
    }
    deeper_change = std::max(deeper_change, change - noise);
  }
  return 0;
}

}  // namespace

SeriesLimit sum_end_series(Pieces pieces) {
  SeriesLimit best;
  const std::size_t given = pieces.size();
  pieces = smooth_part(pieces);
  const std::size_t count = pieces.size();
  if (count < 6) return best;
  best.grows = ratio(pieces, count - 1) > largest_ratio && ratio(pieces, count - 2) > largest_ratio;
  best.ends_in_noise = count < given;
  // Rounding takes over by degrees. Anything sudden is the integrand's own, and breaks the pattern.
  if (best.ends_in_noise && roughness(pieces[count - 5]) < 1e-11) return best;
  const std::size_t start = start_of_pattern(pieces);

  // Entry k of each column of the epsilon table uses the pieces up to k.
  double sums[most_end_pieces], doubts[most_end_pieces], column[most_end_pieces];
  double previous[most_end_pieces] = {};
  for (std::size_t k = 0; k < count; ++k) {
    column[k] = sums[k] = (k == 0 ? 0 : sums[k - 1]) + pieces[k].value;
    doubts[k] = (k == 0 ? 0 : doubts[k - 1]) + doubt(pieces[k]);
  }
  for (std::size_t order = 1; order <= 2 * most_series; ++order) {
    for (std::size_t k = count - 1; k >= order; --k) {
      const double next = previous[k - 1] + 1 / (column[k] - column[k - 1]);
      previous[k] = column[k];
      column[k] = next;
    }
    previous[order - 1] = column[order - 1];
    if (order % 2 == 1) continue;
    for (std::size_t k = start + order + 3; k < count; ++k) {
      double drift = 0;
      for (std::size_t back = 1; back <= 3; ++back) drift += std::abs(column[k] - column[k - back]);
      // Errors that fall as slowly as the pieces do add up to this many times the latest change.
      const double slowness = 1 / (1 - ratio(pieces, k));
      const double rest = std::abs(column[k] - sums[k]);
      // A series such as that of 1 / (x log^2 x) is not geometric: its limit creeps on.
      const double creep = drift > 1e-4 * rest ? 10 * rest : 0;
      const double error = slowness * (drift + 4 * detail::epsilon * std::abs(column[k])) + doubts[k] + creep;
      if (!(error < best.error)) continue;
      best.value = column[k];
      best.error = error;
    }
  }
  return best;
}

}  // namespace ferry::algorithms
