// Genz and Malik's rule of degree 7 on a cube, with two rules of degree 5 to check it.
//
// Theirs has no point in the outer 2.5% of each side, where a jump would go unseen. The second check adds
// points just inside the faces and the corners.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace ferry::algorithms {

class CubatureRule {
 public:
  explicit CubatureRule(std::size_t dimensions);

  std::size_t size() const { return orbits_.size(); }
  /// Between -1 and 1.
  double coordinate(std::size_t point, std::size_t axis) const { return points_[point * dimensions_ + axis]; }

  /// Means over the cube.
  struct Estimate {
    double value;
    double magnitude;
    double error;
    std::size_t roughest_axis;
  };
  /// `widths` settle the choice among axes that are about as rough.
  Estimate apply(std::span<const double> values, std::span<const double> widths) const;

 private:
  enum Orbit { centre, inner_axes, outer_axes, faces, pairs, diagonals, corners, orbit_count };
  using Weights = std::array<double, orbit_count>;

  std::span<double> add_point(Orbit orbit);

  std::size_t dimensions_;
  std::vector<double> points_;
  std::vector<Orbit> orbits_;
  Weights rule_{};
  Weights inner_check_{};
  Weights outer_check_{};
};

}  // namespace ferry::algorithms
