#include "algorithms/for_lua.hpp"

#include <algorithm>

#include "ferry/integrand.hpp"
#include "ferry/reduce.hpp"

namespace ferry::algorithms {

double sum_terms(Term term, std::size_t count, const Options& options) { return sum(count, term, options); }

double reduce_terms(Term term, std::size_t count, double initial, Combine combine, const Options& options) {
  return reduce(count, term, initial, combine, options);
}

std::uint64_t sum_terms(IntegerTerm term, std::size_t count, const Options& options) {
  return sum(count, term, options);
}

std::uint64_t reduce_terms(IntegerTerm term, std::size_t count, std::uint64_t initial, IntegerCombine combine,
                           const Options& options) {
  return reduce(count, term, initial, combine, options);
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
