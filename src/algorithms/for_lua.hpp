// The algorithms, for compiled Lua. They are in the library because it carries their IR.
#pragma once

#include <cstddef>

#include "ferry/integral.hpp"
#include "ferry/options.hpp"

namespace ferry::algorithms {

using Term = double (*)(std::size_t);
using Combine = double (*)(double, double);

double sum_terms(Term term, std::size_t count, const Options& options);
double reduce_terms(Term term, std::size_t count, double initial, Combine combine, const Options& options);

}  // namespace ferry::algorithms

/// An integral on the calling thread, since a Lua closure shares its item's memory. Generated code calls
/// this.
extern "C" void ferry_lua_integrate(double (*f)(double, void*), void* context, double from, double to,
                                    double relative_tolerance, double absolute_tolerance,
                                    double max_evaluations, const double* breaks, std::size_t break_count,
                                    ferry::Integral<>* result);
