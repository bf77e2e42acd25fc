// The loop bodies through which the library's integrators call an integrand.
//
// An adaptor is a callable `double(const double* point, const void* row)`. A row holds whatever differs
// between the integrals of a batch. Column 0 of every body is the row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ferry/loop.hpp"
#include "ferry/quick_integral.hpp"

namespace ferry::detail {

inline constexpr std::size_t most_dimensions = 32;

struct Integrand {
  void* adaptor = nullptr;
  Body sample = nullptr;
  Body sum_lattice = nullptr;   // only in several dimensions
  Body quick_row = nullptr;     // only for batches in one dimension
  Body thorough_row = nullptr;  // the same
  const void* rows = "";
  std::size_t row_size = 1;
  std::size_t row_alignment = 1;
};

/// The limits of a line, with any break points between them.
struct Line {
  double from;
  double to;
  const double* breaks = nullptr;
  std::size_t break_count = 0;
};

struct Box {
  const double* from;
  const double* to;
  std::size_t dimensions;
};

/// One integral for each of `count` rows.
void integrate_rows(const Integrand& integrand, std::size_t count, const Line& line, const Options& options,
                    Integral<>* results);

/// The first row's integral. `point` has room for one coordinate in each dimension.
Integral<> integrate_box(const Integrand& integrand, const Box& box, const Options& options, double* point);

/// Replaces each of `count` places by the integrand's value there.
using SampleMany = void (*)(void* integrand, double* places, std::size_t count);

/// Tells the full method, or a row of a batch, how many intervals to start with; 0 leaves it to the method.
/// That travels as the seed, which one dimension does not use, since compiled programs hold these layouts and
/// calls.
inline Options starting_with(std::size_t intervals, Options options) {
  options.seed = intervals;
  return options;
}
inline std::size_t first_intervals(const Options& options) { return options.seed; }

/// The full method, on the calling thread. The library holds IR for it. It is large and seldom needed, so it
/// hides behind a pointer: a GPU kernel takes it in only once an item gets there.
extern Integral<> (*const integrate_serially)(SampleMany sample, void* integrand, const Line& line,
                                              const Options& options);

template <class Callable>
void sample_each(void* callable, double* places, std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) places[k] = (*static_cast<Callable*>(callable))(places[k]);
}

/// Being cold, this leaves the calling loop fit for SIMD lanes.
[[gnu::cold, gnu::noinline]] inline Integral<> integrate_hard_case(SampleMany sample, void* integrand,
                                                                   Line line, Options options) {
  return integrate_serially(sample, integrand, line, starting_with(0, options));
}

template <class Callable>
Integral<> integrate_in_item(Callable callable, const Line& line, const Options& options) {
  Integral<> quick;
  if (line.break_count == 0)
    quick = integrate_quickly(callable, line.from, line.to, least_intervals(line.from, line.to), options);
  if (quick.converged) return quick;
  Callable copy = callable;  // so that the original can stay in registers
  Integral<> thorough = integrate_hard_case(sample_each<Callable>, &copy, line, options);
  thorough.evaluations += quick.evaluations;
  return thorough;
}

/// Columns: row, point, value.
template <class Adaptor>
void sample_point(std::size_t /*index*/, void* adaptor, void* const* elements) {
  *static_cast<double*>(elements[2]) =
      (*static_cast<Adaptor*>(adaptor))(static_cast<const double*>(elements[1]), elements[0]);
}

struct RowTask {
  Line line;
  Options options;
};

/// Columns: row, RowTask, Integral.
template <class Adaptor, bool Quick>
void integrate_row(std::size_t /*index*/, void* adaptor, void* const* elements) {
  auto at = [adaptor, row = elements[0]](double x) { return (*static_cast<Adaptor*>(adaptor))(&x, row); };
  const RowTask& task = *static_cast<const RowTask*>(elements[1]);
  Integral<>& result = *static_cast<Integral<>*>(elements[2]);
  if constexpr (Quick) {
    result = integrate_quickly(at, task.line.from, task.line.to, first_intervals(task.options), task.options);
  } else {
    result = integrate_serially(sample_each<decltype(at)>, &at, task.line, task.options);
  }
}

/// Maps 0 to 1 onto one side of a box.
struct Side {
  double start;
  double width;
  bool is_infinite;  // then start and width are those of t, and x = origin + t / (1 - t^2)
  double origin;

  /// Multiplies `weight` by the derivative.
  double x(double unit, double& weight) const {
    const double t = start + width * unit;
    weight *= width;
    if (!is_infinite) return t;
    const double stretch = 1 / ((1 - t) * (1 + t));
    weight *= (1 + t * t) * stretch * stretch;
    return origin + t * stretch;
  }
};

/// Point k of a lattice is the fraction k * generator + shift, in 32 bits, folded to make the integrand
/// periodic. One launch sums a coset: k = offset + j * step, for each j below items_per_shift * run.
struct Lattice {
  static constexpr std::size_t shift_count = 32;

  std::size_t dimensions;
  std::uint32_t offset;
  std::uint32_t step;
  std::uint32_t run;  // points that one item sums
  Side sides[most_dimensions];
  std::uint32_t generator[most_dimensions];
  std::uint32_t shifts[most_dimensions][shift_count];

  /// Returns the weight of an item's nth point.
  double place(std::size_t item, std::uint32_t nth, std::size_t count, double* point) const {
    const std::uint32_t k = offset + (static_cast<std::uint32_t>(item / shift_count) * run + nth) * step;
    double weight = 1;
    for (std::size_t axis = 0; axis < count; ++axis) {
      const auto centred = static_cast<std::int32_t>(k * generator[axis] + shifts[axis][item % shift_count]);
      point[axis] = sides[axis].x(__builtin_fabs(centred + 0.5) * 0x1p-31, weight);
    }
    return weight;
  }
};

/// Columns: row, the address of a Lattice, sum. `Dimensions` is 0 if only the lattice knows.
template <class Adaptor, std::size_t Dimensions>
void sum_lattice(std::size_t index, void* adaptor, void* const* elements) {
  const Lattice& lattice = *static_cast<const Lattice*>(elements[1]);
  double point[Dimensions != 0 ? Dimensions : most_dimensions];
  double sum = 0;
  for (std::uint32_t nth = 0; nth < lattice.run; ++nth) {
    const double weight = lattice.place(index, nth, Dimensions != 0 ? Dimensions : lattice.dimensions, point);
    sum += weight * (*static_cast<Adaptor*>(adaptor))(point, elements[0]);
  }
  *static_cast<double*>(elements[2]) = sum;
}

template <class Adaptor>
Integrand line_integrand(Adaptor& adaptor) {
  return {&adaptor, sample_point<Adaptor>};
}

template <class Adaptor>
Integrand batch_integrand(Adaptor& adaptor) {
  return {&adaptor, sample_point<Adaptor>, nullptr, integrate_row<Adaptor, true>,
          integrate_row<Adaptor, false>};
}

template <std::size_t Dimensions, class Adaptor>
Integrand box_integrand(Adaptor& adaptor) {
  return {&adaptor, sample_point<Adaptor>, sum_lattice<Adaptor, Dimensions>};
}

/// How to call a loaded function as an integrand. A row holds all its arguments, each at a multiple of 8.
struct LoadedCall {
  static constexpr std::size_t most_parameters = 32;
  static constexpr std::size_t most_bytes = 1024;  // of a row, and of a result
  static constexpr std::size_t alignment = 8;

  struct Real {
    std::uint32_t offset;
    bool is_float;
  };

  Body body = nullptr;
  std::uint32_t row_size = 0;
  std::uint32_t parameter_count = 0;
  std::uint32_t offsets[most_parameters] = {};
  std::uint32_t dimensions = 0;
  Real variables[most_dimensions] = {};  // in a row
  std::uint32_t result_size = 0;
  Real component = {};  // in the result

  /// Returns the parameter's offset.
  std::uint32_t add_parameter(std::size_t size) {
    offsets[parameter_count++] = row_size;
    row_size += static_cast<std::uint32_t>((size + alignment - 1) / alignment * alignment);
    return offsets[parameter_count - 1];
  }
};

/// As above. The loop bodies are the library's own, so the caller needs no IR.
void integrate_rows(const LoadedCall& call, const void* rows, std::size_t count, const Line& line,
                    const Options& options, Integral<>* results);
Integral<> integrate_box(const LoadedCall& call, const void* row, const Box& box, const Options& options,
                         double* point);

}  // namespace ferry::detail
