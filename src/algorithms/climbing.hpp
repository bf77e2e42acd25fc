// Climbs from the feet of peaks in several dimensions to their tops, by a compass search in the unit cube.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "algorithms/box.hpp"

namespace ferry::algorithms {

using Point = std::array<double, most_cubature_dimensions>;

struct Climber {
  Point place;
  Point step;     // in the end, a distance over which the peak falls by less than half
  double height;  // of the integrand's absolute value, as the unit cube sees it
  bool has_arrived = false;
};

/// Each step of all the climbers is one launch. Returns the number of evaluations.
std::size_t climb(const BoxTask& task, std::span<Climber> climbers, std::size_t budget);

}  // namespace ferry::algorithms
