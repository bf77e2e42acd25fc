#include "algorithms/climbing.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "algorithms/launches.hpp"

namespace ferry::algorithms {
namespace {

constexpr int most_steps = 200;
constexpr double shortest_step = 0x1p-30;

/// Probes 2k and 2k + 1 lie on either side along axis k, and inside the cube.
Point probe_of(const Climber& climber, std::size_t probe) {
  Point place = climber.place;
  double& moved = place[probe / 2];
  moved = probe % 2 == 0 ? std::max(moved - climber.step[probe / 2], moved / 2)
                         : std::min(moved + climber.step[probe / 2], (moved + 1) / 2);
  moved = std::clamp(moved, shortest_step, 1 - shortest_step);
  return place;
}

void take_step(Climber& climber, std::span<const double> heights) {
  const auto best = static_cast<std::size_t>(std::ranges::max_element(heights) - heights.begin());
  const Point next = probe_of(climber, best);
  const bool rises = heights[best] > 1.1 * climber.height;
  climber.has_arrived = !rises;
  for (std::size_t axis = 0; 2 * axis < heights.size(); ++axis) {
    const auto [lower, higher] = std::minmax(heights[2 * axis], heights[2 * axis + 1]);
    if (higher > 1.1 * climber.height || lower >= climber.height / 2 || climber.step[axis] <= shortest_step)
      continue;
    climber.step[axis] /= 2;
    climber.has_arrived = false;
  }
  if (!rises) return;
  climber.place = next;
  climber.height = heights[best];
}

}  // namespace

std::size_t climb(const BoxTask& task, std::span<Climber> climbers, std::size_t budget) {
  const std::size_t probes = 2 * task.sides.size();
  std::size_t evaluations = 0;
  std::vector<double> points, weights, heights;
  for (int step = 0; step < most_steps; ++step) {
    points.clear();
    weights.clear();
    for (const Climber& climber : climbers) {
      for (std::size_t probe = 0; probe < probes && !climber.has_arrived; ++probe) {
        const Point place = probe_of(climber, probe);
        double weight = 1;
        for (std::size_t axis = 0; axis < task.sides.size(); ++axis)
          points.push_back(task.sides[axis].x(place[axis], weight));
        weights.push_back(weight);
      }
    }
    if (weights.empty() || evaluations + weights.size() > budget) break;
    heights.resize(weights.size());
    sample_points(task.integrand, points, heights, task.options);
    evaluations += heights.size();
    for (std::size_t k = 0; k < heights.size(); ++k) {
      const double height = std::abs(heights[k] * weights[k]);
      heights[k] = std::isfinite(height) ? height : 0;
    }
    std::size_t taken = 0;
    for (Climber& climber : climbers) {
      if (!climber.has_arrived) take_step(climber, std::span(heights).subspan(probes * taken++, probes));
    }
  }
  return evaluations;
}

}  // namespace ferry::algorithms
