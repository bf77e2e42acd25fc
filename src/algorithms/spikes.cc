#include "algorithms/spikes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ferry::algorithms {
namespace {

using detail::node_count;

double place_of(const Stretch& stretch, int k) { return detail::place_of(k, stretch.low, stretch.high); }

/// What sample k adds to each of the six highest coefficients.
std::array<double, 6> null_weights(int k) {
  const bool is_left = k <= node_count / 2 + 1;
  const detail::Node& node = detail::nodes[is_left ? k - 1 : node_count - k];
  std::array<double, 6> weights{};
  for (int degree = 0; degree < 3; ++degree) {
    weights[degree] = node.even_null[degree] * (node.distance == 0 ? 2 : 1);
    weights[3 + degree] = node.odd_null[degree] * (is_left ? 1 : -1);
  }
  return weights;
}

double dot(const std::array<double, 6>& first, const std::array<double, 6>& second) {
  double sum = 0;
  for (std::size_t k = 0; k < first.size(); ++k) sum += first[k] * second[k];
  return sum;
}

}  // namespace

// A smooth curve adds next to nothing to the highest coefficients, so they are then the outlier's own
// weights.
double find_outlier(const Stretch& stretch, std::span<const double> samples) {
  std::array<double, 6> coefficients{};
  for (int k = 1; k <= node_count; ++k) {
    const double value = stretch.axis.weigh(samples[k], place_of(stretch, k));
    const std::array weights = null_weights(k);
    for (std::size_t rule = 0; rule < weights.size(); ++rule) coefficients[rule] += weights[rule] * value;
  }
  double largest = 0;
  for (const double coefficient : coefficients) largest = std::max(largest, std::abs(coefficient));
  if (largest == 0) return NAN;
  for (double& coefficient : coefficients) coefficient /= largest;
  // A singular end looks like an outlier among the outermost samples.
  for (int k = 3; k <= node_count - 2; ++k) {
    const std::array weights = null_weights(k);
    const double overlap = dot(coefficients, weights);
    if (overlap * overlap > 0.999 * dot(coefficients, coefficients) * dot(weights, weights))
      return place_of(stretch, k);
  }
  return NAN;
}

Summit climb_spike(const Sampler& sampler, const Stretch& stretch, std::span<const double> samples) {
  Summit summit;
  double reach = 0;
  for (int k = 1; k <= node_count; ++k) {
    const double place = place_of(stretch, k), height = std::abs(stretch.axis.weigh(samples[k], place));
    if (height <= summit.height) continue;
    summit = {place, height};
    reach = std::max(place - place_of(stretch, k - 1), place_of(stretch, k + 1) - place);
  }
  constexpr std::size_t steps = 32;
  for (int near_the_top = 0; near_the_top < 2 && summit.evaluations + steps <= most_climb_samples;) {
    const double from = std::max(summit.place - reach, stretch.low);
    reach = (std::min(summit.place + reach, stretch.high) - from) / (steps + 1);
    const auto place = [&](std::size_t k) { return from + reach * static_cast<double>(k + 1); };
    std::array<double, steps> heights{};
    for (std::size_t k = 0; k < steps; ++k) heights[k] = stretch.axis.x(place(k));
    sampler.sample(sampler.integrand, heights.data(), steps);
    summit.evaluations += steps;
    for (std::size_t k = 0; k < steps; ++k) {
      heights[k] = std::abs(stretch.axis.weigh(heights[k], place(k)));
      if (!(heights[k] > summit.height && std::isfinite(heights[k]))) continue;
      summit.place = place(k);
      summit.height = heights[k];
    }
    near_the_top = 0;
    for (const double height : heights) near_the_top += height > 0.9 * summit.height ? 1 : 0;
  }
  return summit;
}

}  // namespace ferry::algorithms
