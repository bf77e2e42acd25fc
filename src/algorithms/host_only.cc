// What kernels must not see into. The library holds no IR for this file.
#include "algorithms/line.hpp"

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
    case Verdict::slow_tail: return "the integrand falls too slowly, or keeps oscillating";
    case Verdict::all_zero:
      return "the samples were all zero, or nearly, which proves nothing without an absolute tolerance";
  }
  return "";
}
