#include "algorithms/launches.hpp"

#include <vector>

#include "algorithms/line.hpp"
#include "ferry/error.hpp"

namespace ferry::algorithms {

using detail::Column;

void check_tolerances(const Options& options) {
  if (!(options.relative_tolerance >= 0 && options.absolute_tolerance >= 0)) {
    throw Error(Cause::usage, "an integral's tolerances must be 0 or more");
  }
}

Column shared_row(const detail::Integrand& integrand) {
  return {const_cast<void*>(integrand.rows), integrand.row_size, integrand.row_alignment, Column::shared};
}

void sample_points(const detail::Integrand& integrand, std::span<const double> coordinates,
                   std::span<double> values, const Options& options) {
  if (values.empty()) return;
  const Column columns[] = {shared_row(integrand),
                            {const_cast<double*>(coordinates.data()),
                             coordinates.size_bytes() / values.size(), alignof(double), Column::read},
                            {values.data(), sizeof(double), alignof(double), Column::write}};
  detail::launch({values.size(), integrand.sample, integrand.adaptor, columns, std::size(columns)}, options);
}

Integral<> integrate_single(const detail::Integrand& integrand, const detail::Line& line,
                            const Options& options) {
  auto sample = [&](std::span<double> places) {
    sample_points(integrand, std::vector(places.begin(), places.end()), places, options);
  };
  const detail::SampleMany erased = [](void* callable, double* places, std::size_t count) {
    (*static_cast<decltype(sample)*>(callable))({places, count});
  };
  return integrate_line({erased, &sample}, line, {.intervals = 256, .budget = 4'000'000}, options);
}

}  // namespace ferry::algorithms

// In a file without IR, or the compiler would see through it.
decltype(ferry::detail::integrate_serially) ferry::detail::integrate_serially =
    algorithms::integrate_serially;

const char* ferry::describe(Verdict verdict) {
  switch (verdict) {
    case Verdict::converged: return "the integral converged";
    case Verdict::out_of_evaluations: return "the evaluations ran out before the tolerance was met";
    case Verdict::rounding: return "rounding errors keep the integral from its tolerance";
    case Verdict::divergent: return "the integral seems to diverge";
    case Verdict::not_finite: return "the integrand is NaN or infinite";
    case Verdict::bad_limits: return "a limit is NaN";
  }
  return "";
}
