#include "algorithms/for_lua.hpp"

#include <algorithm>

#include "ferry/integrand.hpp"
#include "ferry/reduce.hpp"

namespace ferry::algorithms {
namespace {

struct Term {
  double operator()(std::size_t index) const {
    double result = 0;
    void* const elements[] = {&result};
    body(index, nullptr, elements);
    return result;
  }

  detail::Body body;
};

}  // namespace

double sum_results(detail::Body term, std::size_t count, const Options& options) {
  return sum(count, Term{term}, options);
}

double reduce_results(detail::Body term, std::size_t count, double initial, detail::Body combine,
                      const Options& options) {
  const auto combined = [combine](double left, double right) {
    double result = 0;
    void* const elements[] = {&left, &right, &result};
    combine(0, nullptr, elements);
    return result;
  };
  return reduce(count, Term{term}, initial, combined, options);
}

}  // namespace ferry::algorithms

void ferry_lua_integrate(double (*f)(double, void*), void* context, double from, double to,
                         double relative_tolerance, double absolute_tolerance, double max_evaluations,
                         const double* breaks, std::size_t break_count, ferry::Integral<>* result) {
  const ferry::Options options{
      .relative_tolerance = relative_tolerance,
      .absolute_tolerance = absolute_tolerance,
      .max_evaluations = static_cast<std::size_t>(std::min(max_evaluations, 0x1p62))};
  *result = ferry::detail::integrate_in_item([=](double x) { return f(x, context); },
                                             {from, to, breaks, break_count}, options);
}
