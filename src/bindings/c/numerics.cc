// The library holds IR for this file, so kernels can call these functions too.
#include <cstring>
#include <numeric>
#include <vector>

#include "bindings/c/status.hpp"
#include "ferry/integrand.hpp"
#include "ferry/reduce.hpp"

namespace ferry::bindings {
namespace {

/// Inside an item there is no message to keep, and an exception is the item's own.
template <class Work>
int run(const char* name, bool has_arguments, Work work) {
  if (ferry_inside_item()) return has_arguments ? work() : static_cast<int>(Cause::usage);
  return status_of(name, has_arguments, work);
}

Options options_for(const ferry_tolerance* tolerance = nullptr) {
  return with_tolerance(ferry_inside_item() ? Options() : thread_options(), tolerance);
}

constexpr size_t largest_value = 256;

/// Reduces values of up to `Room` bytes.
template <size_t Room>
int reduce_bytes(size_t n, size_t size, void (*term)(size_t, void*, void*),
                 void (*combine)(void*, const void*), void* context, void* result) {
  struct alignas(std::max_align_t) Bytes {
    std::byte bytes[Room];
  };
  Bytes all{};
  std::memcpy(&all, result, size);
  const auto make = [=](size_t i) {
    Bytes value{};
    term(i, &value, context);
    return value;
  };
  all = reduce(
      n, make, all,
      [=](Bytes left, const Bytes& right) {
        combine(&left, &right);
        return left;
      },
      options_for());
  std::memcpy(result, &all, size);
  return 0;
}

int check(const Integral<>& integral, const double* point, std::size_t dimensions) {
  if (!ferry_inside_item()) require_convergence(integral, point, dimensions);
  return integral.converged ? 0 : static_cast<int>(Cause::code);
}

}  // namespace
}  // namespace ferry::bindings

namespace bindings = ferry::bindings;
namespace detail = ferry::detail;

void* ferry_array_elements(const ferry_array* array) {
  return ferry_inside_item() ? ferry_array_data(array->data, bindings::storage_of(*array)) : nullptr;
}

int ferry_sum(size_t n, double (*term)(size_t, void*), void* context, double* total) {
  return bindings::run("ferry_sum", term && total, [=] {
    *total = ferry::sum(n, [=](size_t i) { return term(i, context); }, bindings::options_for());
    return 0;
  });
}

int ferry_reduce(size_t n, double (*term)(size_t, void*), double (*combine)(double, double), void* context,
                 double* result) {
  return bindings::run("ferry_reduce", term && combine && result, [=] {
    *result = ferry::reduce(
        n, [=](size_t i) { return term(i, context); }, *result, combine, bindings::options_for());
    return 0;
  });
}

int ferry_reduce_values(size_t n, size_t size, void (*term)(size_t, void*, void*),
                        void (*combine)(void*, const void*), void* context, void* result) {
  return bindings::run("ferry_reduce_values", term && combine && result, [=] {
    if (size > bindings::largest_value) {
      throw ferry::Error(ferry::Cause::usage, "ferry_reduce_values takes values of at most 256 bytes");
    }
    return size <= 32
               ? bindings::reduce_bytes<32>(n, size, term, combine, context, result)
               : bindings::reduce_bytes<bindings::largest_value>(n, size, term, combine, context, result);
  });
}

int ferry_integrate(double (*f)(double, void*), void* context, double from, double to,
                    const ferry_tolerance* tolerance, ferry_integral* result) {
  return ferry_integrate_with_breaks(f, context, from, to, nullptr, 0, tolerance, result);
}

int ferry_integrate_with_breaks(double (*f)(double, void*), void* context, double from, double to,
                                const double* breaks, size_t break_count, const ferry_tolerance* tolerance,
                                ferry_integral* result) {
  return bindings::run("ferry_integrate", f && result && (breaks || break_count == 0), [=] {
    const detail::Line line{from, to, breaks, break_count};
    const ferry::Options options = bindings::options_for(tolerance);
    ferry::Integral<> integral;
    if (ferry_inside_item()) {
      integral = detail::integrate_in_item([=](double x) { return f(x, context); }, line, options);
    } else {
      auto adaptor = [=](const double* x, const void*) { return f(*x, context); };
      detail::integrate_rows(detail::line_integrand(adaptor), 1, line, options, &integral);
    }
    *result = bindings::for_c(integral);
    return bindings::check(integral, &integral.point, 1);
  });
}

int ferry_integrate_each(size_t n, double (*f)(double, size_t, void*), void* context, double from, double to,
                         const ferry_tolerance* tolerance, ferry_integral* results) {
  return bindings::run("ferry_integrate_each", f && (results || n == 0), [=] {
    const ferry::Options options = bindings::options_for(tolerance);
    if (ferry_inside_item()) {
      int status = 0;
      for (size_t i = 0; i < n; ++i) {
        const auto row = [=](double x) { return f(x, i, context); };
        results[i] = bindings::for_c(detail::integrate_in_item(row, {from, to}, options));
        status |= !results[i].converged;
      }
      return status;
    }
    std::vector<size_t> rows(n);
    std::iota(rows.begin(), rows.end(), size_t{0});
    auto adaptor = [=](const double* x, const void* row) {
      return f(*x, *static_cast<const size_t*>(row), context);
    };
    detail::Integrand integrand = detail::batch_integrand(adaptor);
    integrand.rows = rows.data();
    integrand.row_size = integrand.row_alignment = sizeof(size_t);
    std::vector<ferry::Integral<>> integrals(n);
    detail::integrate_rows(integrand, n, {from, to}, options, integrals.data());
    for (size_t i = 0; i < n; ++i) results[i] = bindings::for_c(integrals[i]);
    for (const ferry::Integral<>& integral : integrals) {
      if (!integral.converged) return bindings::check(integral, &integral.point, 1);
    }
    return 0;
  });
}

int ferry_integrate_box(double (*f)(const double*, void*), void* context, size_t dimensions,
                        const double* from, const double* to, const ferry_tolerance* tolerance,
                        ferry_integral* result) {
  return bindings::run("ferry_integrate_box", f && from && to && result, [=] {
    auto adaptor = [=](const double* x, const void*) { return f(x, context); };
    double point[detail::most_dimensions];
    const ferry::Integral<> integral = detail::integrate_box(
        detail::box_integrand<0>(adaptor), {from, to, dimensions}, bindings::options_for(tolerance), point);
    *result = bindings::for_c(integral);
    return bindings::check(integral, point, dimensions);
  });
}
