// What the functions of the C interface share. Objects from `ferry build` hold copies of numerics.cc, so the
// functions declared here never change.
#pragma once

#include <cstddef>

#include "ferry/array.hpp"
#include "ferry/error.hpp"
#include "ferry/ferry.h"
#include "ferry/integral.hpp"
#include "ferry/options.hpp"

namespace ferry::bindings {

/// Turns the exception being handled into a status and the message of ferry_last_error.
int status_of_exception() noexcept;

[[noreturn]] void refuse_null(const char* function);

/// Throws unless it converged. `point` is where the trouble is worst.
void require_convergence(const Integral<>& integral, const double* point, std::size_t dimensions);

/// What the calling thread has set.
Options& thread_options();

template <class Work>
int status_of(const char* function, bool has_arguments, Work work) {
  try {
    if (!has_arguments) refuse_null(function);
    work();
    return 0;
  } catch (...) {
    return status_of_exception();
  }
}

inline Options with_tolerance(Options options, const ferry_tolerance* tolerance) {
  if (tolerance == nullptr) return options;
  options.relative_tolerance = tolerance->relative;
  options.absolute_tolerance = detail::chosen_tolerance(tolerance->absolute);
  options.max_evaluations = tolerance->max_evaluations;
  return options;
}

inline detail::ArrayStorage* storage_of(const ferry_array& array) {
  return static_cast<detail::ArrayStorage*>(array.storage);
}

inline ferry_integral for_c(const Integral<>& integral) {
  static_assert(ferry_all_zero == static_cast<int>(Verdict::all_zero));
  return {integral.value,
          integral.error,
          integral.evaluations,
          integral.converged,
          static_cast<ferry_verdict>(integral.verdict),
          integral.point};
}

}  // namespace ferry::bindings
