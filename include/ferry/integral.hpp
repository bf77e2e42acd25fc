#pragma once

#include <cstddef>

namespace ferry {

/// How an integration ended.
enum class Verdict : unsigned char {
  converged,
  out_of_evaluations,  // Options::max_evaluations was too few
  rounding,            // rounding errors, or a feature too narrow for doubles, exceed the tolerance
  divergent,           // the integral seems to diverge at `point`
  not_finite,          // the integrand is NaN or infinite at `point`
  bad_limits,          // a limit is NaN
  slow_tail,           // towards infinity, the integrand falls too slowly or keeps oscillating
  all_zero,            // the samples were zero, or too faint to resolve, and no absolute tolerance was given
};

/// A few words for a message, such as "the integral seems to diverge".
const char* describe(Verdict verdict);

template <class Value = double, class Point = double>
struct Integral {
  Value value{};
  double error = 0;  // an estimate of the absolute error; the largest, if the value has several components
  std::size_t evaluations = 0;
  bool converged = false;
  Verdict verdict = Verdict::converged;
  Point point{};  // unless it converged, where the trouble is worst
};

namespace detail {

inline constexpr double default_absolute_tolerance = 1e-14;

/// Options has no room to record that the user chose a tolerance, so a chosen one never equals the default.
constexpr double chosen_tolerance(double absolute) {
  return absolute == default_absolute_tolerance ? absolute * (1 - 0x1p-53) : absolute;
}

}  // namespace detail
}  // namespace ferry
