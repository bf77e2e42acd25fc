// The algorithms, for compiled Lua. They are in the library because it carries their IR.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ferry/integral.hpp"
#include "ferry/options.hpp"

namespace ferry::algorithms {

using Term = double (*)(std::size_t);
using Combine = double (*)(double, double);

double sum_terms(Term term, std::size_t count, const Options& options);
double reduce_terms(Term term, std::size_t count, double initial, Combine combine, const Options& options);

// The same for 64-bit integers. Signed ones have the same bits.
using IntegerTerm = std::uint64_t (*)(std::size_t);
using IntegerCombine = std::uint64_t (*)(std::uint64_t, std::uint64_t);

std::uint64_t sum_terms(IntegerTerm term, std::size_t count, const Options& options);
std::uint64_t reduce_terms(IntegerTerm term, std::size_t count, std::uint64_t initial, IntegerCombine combine,
                           const Options& options);

}  // namespace ferry::algorithms

/// An integral on the calling thread, since a Lua closure shares its item's memory. Generated code calls
/// this.
extern "C" void ferry_lua_integrate(double (*f)(double, void*), void* context, double from, double to,
                                    double relative_tolerance, double absolute_tolerance,
                                    double max_evaluations, const double* breaks, std::size_t break_count,
                                    ferry::Integral<>* result);
