// Integrands that call a loaded function's loop body. The specialiser inlines it into these.
#include <algorithm>
#include <cstring>
#include <utility>

#include "ferry/integrand.hpp"

namespace ferry::detail {
namespace {

/// The usual case: a few scalars in and a double out. Every index is a constant, so that after inlining the
/// arguments are in registers.
template <bool IsLine>
struct ScalarCall {
  static constexpr std::size_t most_parameters = 10;
  static constexpr int fixed = -1;
  static constexpr int absent = -2;

  static bool fits(const LoadedCall& call) {
    return call.parameter_count <= most_parameters &&
           call.row_size == call.parameter_count * sizeof(double) && call.result_size == sizeof(double) &&
           !call.component.is_float &&
           std::none_of(call.variables, call.variables + call.dimensions,
                        [](LoadedCall::Real variable) { return variable.is_float; });
  }

  explicit ScalarCall(const LoadedCall& call) : body(call.body), count(call.parameter_count) {
    for (std::size_t k = 0; k <= most_parameters; ++k) axes[k] = k < count ? fixed : absent;
    for (std::uint32_t axis = 0; axis < call.dimensions; ++axis) {
      axes[call.variables[axis].offset / sizeof(double)] = static_cast<int>(axis);
    }
  }

  double operator()(const double* point, const void* row) const {
    return call(point, static_cast<const double*>(row), std::make_index_sequence<most_parameters + 1>());
  }

  template <std::size_t... K>
  double call(const double* point, const double* row, std::index_sequence<K...> /*slots*/) const {
    double slots[] = {(axes[K] >= 0 ? point[IsLine ? 0 : axes[K]] : axes[K] == fixed ? row[K] : 0)...};
    void* const elements[] = {&slots[K]...};
    body(0, nullptr, elements);
    double result = 0;
    ((result = K == count ? slots[K] : result), ...);
    return result;
  }

  Body body;
  std::uint32_t count;
  int axes[most_parameters + 1];
};

/// Structs, floats and long lists of parameters.
struct GeneralCall {
  double operator()(const double* point, const void* row) const {
    alignas(LoadedCall::alignment) std::byte arguments[LoadedCall::most_bytes];
    alignas(16) std::byte result[LoadedCall::most_bytes];
    std::memcpy(arguments, row, call.row_size);
    for (std::uint32_t axis = 0; axis < call.dimensions; ++axis) {
      const LoadedCall::Real variable = call.variables[axis];
      const auto narrow = static_cast<float>(point[axis]);
      if (variable.is_float) {
        std::memcpy(arguments + variable.offset, &narrow, sizeof(float));
      } else {
        std::memcpy(arguments + variable.offset, &point[axis], sizeof(double));
      }
    }
    void* elements[LoadedCall::most_parameters + 1];
    for (std::uint32_t k = 0; k < call.parameter_count; ++k) elements[k] = arguments + call.offsets[k];
    elements[call.parameter_count] = result;
    call.body(0, nullptr, elements);
    const std::byte* component = result + call.component.offset;
    return call.component.is_float ? read<float>(component) : read<double>(component);
  }

  template <class Real>
  static double read(const std::byte* bytes) {
    Real real;
    std::memcpy(&real, bytes, sizeof(Real));
    return real;
  }

  LoadedCall call;
};

Integrand with_rows(Integrand integrand, const LoadedCall& call, const void* rows) {
  integrand.rows = rows;
  integrand.row_size = call.row_size;
  integrand.row_alignment = LoadedCall::alignment;
  return integrand;
}

}  // namespace

void integrate_rows(const LoadedCall& call, const void* rows, std::size_t count, const Line& line,
                    const Options& options, Integral<>* results) {
  const auto run = [&](auto adaptor) {
    integrate_rows(with_rows(batch_integrand(adaptor), call, rows), count, line, options, results);
  };
  ScalarCall<true>::fits(call) ? run(ScalarCall<true>(call)) : run(GeneralCall{call});
}

Integral<> integrate_box(const LoadedCall& call, const void* row, const Box& box, const Options& options,
                         double* point) {
  const auto run = [&](auto adaptor) {
    return integrate_box(with_rows(box_integrand<0>(adaptor), call, row), box, options, point);
  };
  return ScalarCall<false>::fits(call) ? run(ScalarCall<false>(call)) : run(GeneralCall{call});
}

}  // namespace ferry::detail
