#include "algorithms/box.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "algorithms/launches.hpp"
#include "ferry/error.hpp"

namespace ferry::detail {
namespace {

constexpr std::size_t most_dimensions_for_automatic_cubature = 4;

Side side_between(double from, double to) {
  if (std::isfinite(from) && std::isfinite(to)) return {from, to - from, false, 0};
  const auto t = [](double limit) { return std::isfinite(limit) ? 0 : std::copysign(1.0, limit); };
  return {t(from), t(to) - t(from), true, std::isfinite(from) ? from : std::isfinite(to) ? to : 0};
}

}  // namespace

Integral<> integrate_box(const Integrand& integrand, const Box& box, const Options& options, double* point) {
  algorithms::check_tolerances(options);
  const std::size_t most =
      options.method == Method::cubature ? algorithms::most_cubature_dimensions : most_dimensions;
  if (box.dimensions == 0 || box.dimensions > most) {
    throw Error(Cause::usage, fmt::format("{} takes from 1 to {} dimensions, not {}",
                                          options.method == Method::cubature ? "cubature" : "an integral",
                                          most, box.dimensions));
  }
  if (box.dimensions == 1) {
    const Integral<> result = algorithms::integrate_single(integrand, {*box.from, *box.to}, options);
    *point = result.point;
    return result;
  }
  std::fill_n(point, box.dimensions, NAN);
  std::vector<Side> sides;
  for (std::size_t axis = 0; axis < box.dimensions; ++axis) {
    if (std::isnan(box.from[axis]) || std::isnan(box.to[axis])) {
      return {NAN, infinity, 0, false, Verdict::bad_limits};
    }
    sides.push_back(side_between(box.from[axis], box.to[axis]));
  }
  if (std::ranges::any_of(sides, [](const Side& side) { return side.width == 0; }))
    return {.converged = true};
  const bool by_cubature = options.method == Method::automatic
                               ? box.dimensions <= most_dimensions_for_automatic_cubature
                               : options.method == Method::cubature;
  const algorithms::BoxTask task{integrand, sides, options, point};
  return by_cubature ? algorithms::integrate_by_cubature(task) : algorithms::integrate_by_sampling(task);
}

}  // namespace ferry::detail
