#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include "ferry/integrand.hpp"
#include "ferry/map.hpp"

namespace ferry {
namespace detail {

/// An integrand's value as real components: a number, a std::complex or a std::array.
template <class T, class = void>
struct Components {
  static_assert(std::is_convertible_v<T, double>, "an integrand returns a number, a complex or a std::array");
  using Value = double;
  using Real = T;
  static constexpr std::size_t count = 1;
  static constexpr bool is_complex = false;
  static double get(const T& value, std::size_t /*k*/) { return static_cast<double>(value); }
  static void set(Value& value, std::size_t /*k*/, double part) { value = part; }
};

template <class T>
struct Components<T, std::void_t<decltype(std::declval<T>().imag())>> {
  using Value = T;
  using Real = typename T::value_type;
  static constexpr std::size_t count = 2;
  static constexpr bool is_complex = true;
  static double get(const T& value, std::size_t k) { return k == 0 ? value.real() : value.imag(); }
  static void set(Value& value, std::size_t k, double part) { k == 0 ? value.real(part) : value.imag(part); }
};

template <class T, std::size_t Size>
struct Components<std::array<T, Size>> {
  using Value = std::array<double, Size>;
  using Real = T;
  static constexpr std::size_t count = Size;
  static constexpr bool is_complex = false;
  static double get(const std::array<T, Size>& value, std::size_t k) { return value[k]; }
  static void set(Value& value, std::size_t k, double part) { value[k] = part; }
};

template <class Callable, class... Arguments>
using ComponentsOf = Components<std::decay_t<std::invoke_result_t<Callable&, Arguments...>>>;

/// Adds the integral of component k to the whole.
template <class Parts, class Whole, class Point>
void merge(Whole& whole, std::size_t k, const Integral<>& part, const Point& point) {
  Parts::set(whole.value, k, part.value);
  whole.error = larger(part.error, whole.error);
  whole.evaluations += part.evaluations;
  // A complex value with one part that is zero throughout is not zero.
  const bool replaces = Parts::is_complex && whole.verdict == Verdict::all_zero;
  if (k != 0 && ((!whole.converged && !replaces) || (Parts::is_complex && part.verdict == Verdict::all_zero)))
    return;
  whole.converged = part.converged;
  whole.verdict = part.verdict;
  whole.point = point;
}

/// Stands for a variable of integration among a loaded function's arguments.
struct Variable {
  std::size_t axis;
};

template <class Real>
inline constexpr bool is_plain_real = std::is_same_v<Real, double> || std::is_same_v<Real, float>;

/// Lays out the arguments of loaded functions as rows. Calls that do not fit leave it unusable.
class LoadedRows {
 public:
  template <class Callable, class... Given>
  void add(const Callable& callable, const Given&... given) {
    if constexpr (is_loaded<Callable>) {
      add_loaded(callable, given...);
    } else {
      usable_ = false;
    }
  }

  bool usable() const { return usable_ && call_.body != nullptr && variables_ == call_.dimensions; }
  const void* data() const { return words_.data(); }

  template <class Parts>
  const LoadedCall& call(std::size_t component) {
    using Real = typename Parts::Real;
    call_.component = {static_cast<std::uint32_t>(component * sizeof(Real)), std::is_same_v<Real, float>};
    return call_;
  }

  explicit LoadedRows(std::size_t dimensions) { call_.dimensions = static_cast<std::uint32_t>(dimensions); }

 private:
  template <class Signature, class... Fixed, class... Given>
  void add_loaded(const Bound<Function<Signature>, Fixed...>& bound, const Given&... given) {
    bound.substitute([this](const auto&... all) { this->add_loaded(all...); }, given...);
  }

  template <class Result, class... Parameters, class... Given>
  void add_loaded(const Function<Result(Parameters...)>& function, const Given&... given) {
    if constexpr (sizeof...(Given) == sizeof...(Parameters) &&
                  sizeof...(Given) <= LoadedCall::most_parameters &&
                  sizeof(Result) <= LoadedCall::most_bytes &&
                  is_plain_real<typename Components<std::decay_t<Result>>::Real>) {
      call_.body = function.entry().body;
      call_.result_size = sizeof(Result);
      call_.row_size = call_.parameter_count = variables_ = 0;
      (add_argument<std::decay_t<Parameters>>(given), ...);
      // A row holds a copy of what std::cref or a derived object would lend to a reference.
      constexpr bool lends =
          ((std::is_reference_v<Parameters> && std::is_class_v<Given> && !std::is_same_v<Given, Variable> &&
            !std::is_same_v<Given, std::decay_t<Parameters>>) ||
           ...);
      usable_ =
          usable_ && call_.row_size <= LoadedCall::most_bytes && (!lends || function.entry().takes_copies);
    }
  }

  template <class Parameter, class Given>
  void add_argument(const Given& given) {
    const std::uint32_t offset = call_.add_parameter(sizeof(Parameter));
    const std::size_t first = words_.size();
    words_.resize(first + (call_.row_size - offset) / sizeof(double));
    if constexpr (std::is_same_v<Given, Variable>) {
      call_.variables[given.axis] = {offset, std::is_same_v<Parameter, float>};
      usable_ = usable_ && is_plain_real<Parameter>;
      ++variables_;
    } else if constexpr (std::is_trivially_copyable_v<Parameter> && !std::is_pointer_v<Parameter> &&
                         alignof(Parameter) <= LoadedCall::alignment) {
      const Parameter argument = given;
      std::memcpy(&words_[first], &argument, sizeof(Parameter));
    } else {
      usable_ = false;
    }
  }

  LoadedCall call_;
  std::vector<double> words_;
  std::uint32_t variables_ = 0;
  bool usable_ = true;
};

template <class Parts, class Callable>
Integral<> integrate_component(Callable& callable, std::size_t k, const Line& line, const Options& options) {
  if (ferry_inside_item()) {
    return integrate_in_item([&callable, k](double x) { return Parts::get(callable(x), k); }, line, options);
  }
  Integral<> result;
  LoadedRows loaded(1);
  loaded.add(callable, Variable{0});
  if (loaded.usable()) {
    integrate_rows(loaded.call<Parts>(k), loaded.data(), 1, line, options, &result);
  } else {
    auto adaptor = [&callable, k](const double* x, const void*) { return Parts::get(callable(+*x), k); };
    integrate_rows(line_integrand(adaptor), 1, line, options, &result);
  }
  return result;
}

template <class Callable>
auto integrate_line(Callable& callable, const Line& line, const Options& options) {
  using Parts = ComponentsOf<Callable, double>;
  Integral<typename Parts::Value> whole;
  for (std::size_t k = 0; k < Parts::count; ++k) {
    const Integral<> part = integrate_component<Parts>(callable, k, line, options);
    merge<Parts>(whole, k, part, part.point);
  }
  return whole;
}

/// An integrand takes its point as separate numbers, as a std::array, or as a pointer.
template <class Callable, std::size_t... Axes>
auto call_at(Callable& callable, const double* point, std::index_sequence<Axes...> /*axes*/) {
  if constexpr (std::is_invocable_v<Callable&, decltype(+point[Axes])...>) {
    return callable(+point[Axes]...);
  } else if constexpr (std::is_invocable_v<Callable&, std::array<double, sizeof...(Axes)>>) {
    return callable(std::array<double, sizeof...(Axes)>{point[Axes]...});
  } else {
    return callable(point);
  }
}

template <class Callable, std::size_t... Axes>
auto integrate_axes(Callable& callable, const Box& box, const Options& options,
                    std::index_sequence<Axes...> axes) {
  constexpr std::size_t dimensions = sizeof...(Axes);
  static_assert(dimensions <= most_dimensions, "ferry::integrate takes at most 32 dimensions");
  using Parts = Components<decltype(call_at(callable, box.from, axes))>;
  Integral<typename Parts::Value, std::array<double, dimensions>> whole;
  LoadedRows loaded(dimensions);
  loaded.add(callable, Variable{Axes}...);
  for (std::size_t k = 0; k < Parts::count; ++k) {
    auto adaptor = [&callable, k](const double* point, const void*) {
      return Parts::get(call_at(callable, point, std::index_sequence<Axes...>()), k);
    };
    std::array<double, dimensions> point{};
    const Integral<> part =
        loaded.usable() ? integrate_box(loaded.call<Parts>(k), loaded.data(), box, options, point.data())
                        : integrate_box(box_integrand<dimensions>(adaptor), box, options, point.data());
    merge<Parts>(whole, k, part, point);
  }
  return whole;
}

template <class Parts, class Callable, class Row>
void integrate_batch(Callable& callable, std::size_t k, const Row* rows, std::size_t count, const Line& line,
                     const Options& options, Integral<>* results) {
  if (ferry_inside_item()) {
    for (std::size_t row = 0; row < count; ++row) {
      results[row] =
          integrate_in_item([&](double x) { return Parts::get(callable(x, rows[row]), k); }, line, options);
    }
    return;
  }
  LoadedRows loaded(1);
  for (std::size_t row = 0; row < count && (row == 0 || loaded.usable()); ++row) {
    loaded.add(callable, Variable{0}, rows[row]);
  }
  if (loaded.usable())
    return integrate_rows(loaded.call<Parts>(k), loaded.data(), count, line, options, results);
  auto adaptor = [&callable, k](const double* x, const void* row) {
    return Parts::get(callable(+*x, *static_cast<const Row*>(row)), k);
  };
  Integrand integrand = batch_integrand(adaptor);
  integrand.rows = rows;
  integrand.row_size = sizeof(Row);
  integrand.row_alignment = alignof(Row);
  integrate_rows(integrand, count, line, options, results);
}

}  // namespace detail

/// The Integral of `f(x)`. Limits may be infinite or reversed. Check `converged`: failing to reach the
/// tolerance is not an exception. A complex or std::array value meets the tolerance in each component.
template <class Callable>
auto integrate(Callable&& f, double from, double to, const Options& options = {}) {
  return detail::integrate_line(f, {from, to}, options);
}

/// The same, with break points: places where `f` jumps, is singular or has a narrow peak.
template <class Callable, class Breaks = std::initializer_list<double>>
auto integrate_with_breaks(Callable&& f, double from, double to, const Breaks& breaks,
                           const Options& options = {}) {
  return detail::integrate_line(f, {from, to, std::data(breaks), std::size(breaks)}, options);
}

/// The Integral over a box, as in `integrate(f, {0, 0}, {1, 2})`. `f` takes the coordinates one by one, as a
/// std::array, or as a pointer.
template <class Callable, std::size_t Dimensions>
auto integrate(Callable&& f, const double (&from)[Dimensions], const double (&to)[Dimensions],
               const Options& options = {}) {
  return detail::integrate_axes(f, {from, to, Dimensions}, options, std::make_index_sequence<Dimensions>());
}

template <class Callable, std::size_t Dimensions>
auto integrate(Callable&& f, const std::array<double, Dimensions>& from,
               const std::array<double, Dimensions>& to, const Options& options = {}) {
  return detail::integrate_axes(f, {from.data(), to.data(), Dimensions}, options,
                                std::make_index_sequence<Dimensions>());
}

/// A std::vector with the Integral of `f(x, row)` over x for each row of a contiguous array.
template <class Callable, class Rows>
auto integrate_each(Callable&& f, double from, double to, const Rows& rows, const Options& options = {}) {
  using Row = std::decay_t<decltype(*std::data(rows))>;
  static_assert(std::is_trivially_copyable_v<Row>, "ferry::integrate_each needs trivially copyable rows");
  using Parts = detail::ComponentsOf<Callable, double, const Row&>;
  std::vector<Integral<>> parts(std::size(rows));
  const auto run = [&](std::size_t k) {
    detail::integrate_batch<Parts>(f, k, std::data(rows), parts.size(), {from, to}, options, parts.data());
  };
  if constexpr (std::is_same_v<typename Parts::Value, double>) {
    run(0);
    return parts;
  } else {
    std::vector<Integral<typename Parts::Value>> wholes(parts.size());
    for (std::size_t k = 0; k < Parts::count; ++k) {
      run(k);
      for (std::size_t row = 0; row < parts.size(); ++row) {
        detail::merge<Parts>(wholes[row], k, parts[row], parts[row].point);
      }
    }
    return wholes;
  }
}

}  // namespace ferry
