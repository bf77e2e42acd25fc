// The two methods for several dimensions. Both work on the unit cube, which `sides` map onto the box.
#pragma once

#include <span>

#include "ferry/integrand.hpp"

namespace ferry::algorithms {

inline constexpr std::size_t most_cubature_dimensions = 10;

struct BoxTask {
  const detail::Integrand& integrand;
  std::span<const detail::Side> sides;
  const Options& options;
  double* point;  // is given the place of any trouble
};

Integral<> integrate_by_cubature(const BoxTask& task);
Integral<> integrate_by_sampling(const BoxTask& task);

}  // namespace ferry::algorithms
