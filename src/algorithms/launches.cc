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

void run_body(detail::Body body, const detail::Integrand& integrand, std::size_t count,
              const Column (&columns)[3], const Options& options) {
  if (!ferry_inside_item()) return detail::launch({count, body, integrand.adaptor, columns, 3}, options);
  for (std::size_t index = 0; index < count; ++index) {
    const auto element = [index](const Column& column) {
      return static_cast<std::byte*>(column.data) + (column.varies() ? index * column.element_size : 0);
    };
    void* const elements[] = {element(columns[0]), element(columns[1]), element(columns[2])};
    body(index, integrand.adaptor, elements);
  }
}

void sample_points(const detail::Integrand& integrand, std::span<const double> coordinates,
                   std::span<double> values, const Options& options) {
  if (values.empty()) return;
  const Column columns[] = {shared_row(integrand),
                            {const_cast<double*>(coordinates.data()),
                             coordinates.size_bytes() / values.size(), alignof(double), Column::read},
                            {values.data(), sizeof(double), alignof(double), Column::write}};
  run_body(integrand.sample, integrand, values.size(), columns, options);
}

Integral<> integrate_single(const detail::Integrand& integrand, const detail::Line& line,
                            const Options& options) {
  auto sample = [&](std::span<double> places) {
    sample_points(integrand, std::vector(places.begin(), places.end()), places, options);
  };
  const detail::SampleMany erased = [](void* callable, double* places, std::size_t count) {
    (*static_cast<decltype(sample)*>(callable))({places, count});
  };
  if (ferry_inside_item())
    return detail::integrate_serially(erased, &sample, line, detail::starting_with(0, options));
  return integrate_line({erased, &sample}, line, single_intervals, options);
}

}  // namespace ferry::algorithms
