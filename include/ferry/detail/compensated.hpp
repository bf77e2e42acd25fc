// What `sum` adds floating-point numbers in.
#pragma once

#include <cstddef>
#include <type_traits>

namespace ferry::detail {

/// The rounding error of `sum`, which is `left + right`. The program's -ffast-math would make it 0.
template <class T>
T rounded_away(T left, T right, T sum) {
#ifdef __clang__
#pragma clang fp reassociate(off) contract(off)
#endif
#if defined(__ASSOCIATIVE_MATH__) && !defined(__clang__)
  using Step = const volatile T;
#else
  using Step = const T;
#endif
  Step rounded = sum, taken = rounded - left, kept = rounded - taken;
  Step of_left = left - kept, of_right = right - taken;
  return of_left + of_right;
}

/// Adds floating-point numbers, and keeps what each addition rounds away.
template <class T>
class CompensatedSum {
 public:
  CompensatedSum() = default;
  explicit CompensatedSum(T term) : sum_(term) {}

  void add(T term) {
#ifdef __clang__
#pragma clang fp reassociate(off) contract(off)
#endif
    const T next = sum_ + term;
    lost_ += rounded_away(sum_, term, next);
    sum_ = next;
  }

  friend CompensatedSum operator+(CompensatedSum left, const CompensatedSum& right) {
    left.lost_ += right.lost_;
    left.add(right.sum_);
    return left;
  }

  /// An infinite term makes `lost_` NaN.
  T total() const { return __builtin_isfinite(lost_) ? sum_ + lost_ : sum_; }

 private:
  T sum_ = 0;
  T lost_ = 0;
};

template <class Real>
using SumOf = CompensatedSum<std::conditional_t<(sizeof(Real) < sizeof(double)), double, Real>>;

template <class Complex, class Real>
class ComplexSum {
 public:
  explicit ComplexSum(const Complex& term) : real_(term.real()), imaginary_(term.imag()) {}

  friend ComplexSum operator+(ComplexSum left, const ComplexSum& right) {
    left.real_ = left.real_ + right.real_;
    left.imaginary_ = left.imaginary_ + right.imaginary_;
    return left;
  }

  Complex total() const {
    return Complex(static_cast<Real>(real_.total()), static_cast<Real>(imaginary_.total()));
  }

 private:
  SumOf<Real> real_, imaginary_;
};

/// What terms of type T are added in.
template <class T, class = void>
struct Accumulator {
  using Type = std::conditional_t<std::is_floating_point_v<T>, SumOf<T>, T>;
};

/// Known by its members, since <complex> is slow to compile.
template <template <class> class Complex, class Real>
struct Accumulator<
    Complex<Real>,
    std::enable_if_t<std::is_floating_point_v<Real> && sizeof(Complex<Real>) == 2 * sizeof(Real) &&
                     std::is_same_v<decltype(Complex<Real>(Real(), Real()).imag()), Real>>> {
  using Type = ComplexSum<Complex<Real>, Real>;
};

/// Adds that many sums as a binary tree, with vector instructions.
CompensatedSum<double> add_pairwise(const CompensatedSum<double>* sums, std::size_t count) noexcept;
inline constexpr std::size_t most_added_pairwise = 1024;
/// The same for up to twice as many bare terms.
CompensatedSum<double> add_pairwise(const double* terms, std::size_t count) noexcept;
CompensatedSum<double> add_pairwise(const float* terms, std::size_t count) noexcept;

}  // namespace ferry::detail
