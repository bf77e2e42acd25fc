// What the integrators share.
#pragma once

#include <cstddef>
#include <span>

#include "ferry/integrand.hpp"

namespace ferry::algorithms {

/// Throws unless the tolerances make sense.
void check_tolerances(const Options& options);

/// Column 0 of a loop whose items all belong to the integrand's first row.
detail::Column shared_row(const detail::Integrand& integrand);

/// Launches one of the integrand's bodies or, inside an item, runs it in order.
void run_body(detail::Body body, const detail::Integrand& integrand, std::size_t count,
              const detail::Column (&columns)[3], const Options& options);

/// The integrand's values at points, in one launch.
void sample_points(const detail::Integrand& integrand, std::span<const double> coordinates,
                   std::span<double> values, const Options& options);

/// The first row's integral in one dimension. Each round of samples is a launch.
Integral<> integrate_single(const detail::Integrand& integrand, const detail::Line& line,
                            const Options& options);

}  // namespace ferry::algorithms
