#include "algorithms/cubature_rule.hpp"

#include <algorithm>
#include <cmath>

namespace ferry::algorithms {
namespace {

// The squares of the orbits' coordinates.
constexpr double inner = 9.0 / 70;
constexpr double outer = 9.0 / 10;
constexpr double diagonal = 9.0 / 19;
constexpr double edge = 1 - 0x1p-16;

constexpr std::size_t points_per_axis = 6;

}  // namespace

[[gnu::noinline]] std::span<double> CubatureRule::add_point(Orbit orbit) {
  orbits_.push_back(orbit);
  points_.resize(points_.size() + dimensions_);
  return std::span(points_).last(dimensions_);
}

CubatureRule::CubatureRule(std::size_t dimensions) : dimensions_(dimensions) {
  add_point(centre);
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    for (const auto& [orbit, square] : {std::pair(inner_axes, inner), {outer_axes, outer}, {faces, edge}}) {
      for (const double sign : {-1, 1}) add_point(orbit)[axis] = sign * std::sqrt(square);
    }
  }
  const auto with_sign = [](std::size_t bit, double square) {
    return (bit % 2 ? 1 : -1) * std::sqrt(square);
  };
  for (std::size_t first = 0; first < dimensions; ++first) {
    for (std::size_t second = 0; second < first; ++second) {
      for (std::size_t signs = 0; signs < 4; ++signs) {
        const std::span<double> point = add_point(pairs);
        point[first] = with_sign(signs, outer);
        point[second] = with_sign(signs / 2, outer);
      }
    }
  }
  const std::size_t corner_count = std::size_t{1} << dimensions;
  for (const auto& [orbit, square] : {std::pair(diagonals, diagonal), {corners, edge}}) {
    for (std::size_t signs = 0; signs < corner_count; ++signs) {
      const std::span<double> point = add_point(orbit);
      for (std::size_t axis = 0; axis < dimensions; ++axis) point[axis] = with_sign(signs >> axis, square);
    }
  }

  const auto n = static_cast<double>(dimensions);
  const auto per_corner = 1 / static_cast<double>(corner_count);
  rule_ = {(12824 - 9120 * n + 400 * n * n) / 19683,
           980.0 / 6561,
           (1820 - 400 * n) / 19683,
           0,
           200.0 / 19683,
           6859.0 / 19683 * per_corner,
           0};
  inner_check_ = {
      (729 - 950 * n + 50 * n * n) / 729, 245.0 / 486, (265 - 100 * n) / 1458, 0, 25.0 / 729, 0, 0};

  // The means of x^2 y^2, x^4, x^2 and 1 are 1/9, 1/5, 1/3 and 1.
  const double all_corners = 1 / (9 * edge * edge);
  const double second_moment = 1.0 / 3 - all_corners * edge;
  const double face = (1.0 / 5 - 1.0 / 9 - inner * second_moment) / (2 * edge * (edge - inner));
  const double inner_axis = (second_moment - 2 * face * edge) / (2 * inner);
  outer_check_ = {
      1 - all_corners - 2 * n * (face + inner_axis), inner_axis, 0, face, 0, 0, all_corners * per_corner};
}

CubatureRule::Estimate CubatureRule::apply(std::span<const double> values,
                                           std::span<const double> widths) const {
  Weights sums{};
  Estimate estimate{};
  for (std::size_t point = 0; point < values.size(); ++point) {
    sums[orbits_[point]] += values[point];
    estimate.magnitude += std::abs(rule_[orbits_[point]] * values[point]);
  }
  double inner_value = 0, outer_value = 0;
  for (std::size_t orbit = 0; orbit < orbit_count; ++orbit) {
    estimate.value += rule_[orbit] * sums[orbit];
    inner_value += inner_check_[orbit] * sums[orbit];
    outer_value += outer_check_[orbit] * sums[orbit];
  }
  estimate.error = std::max(std::abs(estimate.value - inner_value), std::abs(estimate.value - outer_value));

  // Fourth differences. If they do not account for the error, it lies off the axes, and the widest is cut.
  double roughest = 0.05 * estimate.error;
  estimate.roughest_axis = std::ranges::max_element(widths) - widths.begin();
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    const double* along = &values[1 + axis * points_per_axis];
    const auto curvature = [&](std::size_t pair, double square) {
      return (along[2 * pair] + along[2 * pair + 1] - 2 * values[0]) / square;
    };
    const double roughness = inner * std::max(std::abs(curvature(0, inner) - curvature(1, outer)),
                                              std::abs(curvature(0, inner) - curvature(2, edge)));
    if (roughness > roughest) {
      roughest = roughness;
      estimate.roughest_axis = axis;
    }
  }
  return estimate;
}

}  // namespace ferry::algorithms
