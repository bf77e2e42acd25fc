// The functions of libm that libdevice lacks, or that write through a pointer, which must go through the
// mirror.
#include <algorithm>
#include <cfenv>
#include <climits>
#include <cmath>
#include <limits>

#include "support/library/numbers/binary_real.hpp"

namespace {

template <class Real>
Real positive_difference(Real x, Real y) {
  return x <= y ? 0 : x - y;
}

template <class Real>
Real scale(Real x, long exponent) {
  return std::ldexp(x, static_cast<int>(std::clamp<long>(exponent, INT_MIN, INT_MAX)));
}

template <class Real>
Real step_towards(Real x, long double target) {
  using F = ferry::library::Format<Real>;
  if (std::isnan(x) || std::isnan(target)) return std::numeric_limits<Real>::quiet_NaN();
  if (x == target) return static_cast<Real>(target);
  if (x == 0) return F::from_bits(target < 0, 1);
  const ferry::library::Wide magnitude = F::to_bits(x) & (F::sign_bit - 1);
  return F::from_bits(x < 0, (target > x) == (x > 0) ? magnitude + 1 : magnitude - 1);
}

/// Like glibc, gives three bits of the quotient before it is rounded.
template <class Real>
Real remainder_and_quotient(Real x, Real y, int* quotient) {
  const Real step = std::abs(y);
  const Real rest = std::remainder(std::abs(x), step);
  if (std::isnan(rest)) return rest;
  const int steps = static_cast<int>(std::rint((std::fmod(std::abs(x), 8 * step) / step) - (rest / step)));
  *quotient = std::signbit(x) != std::signbit(y) ? -steps : steps;
  return std::signbit(x) ? -rest : rest;
}

template <class Real>
Real log_gamma(Real x, int* sign) {
  const bool is_negative =
      x == 0 ? std::signbit(x) : x < 0 && std::fmod(x, Real{2}) > -1 && x != std::rint(x);
  *sign = is_negative ? -1 : 1;
  return std::lgamma(x);
}

/// As on x86-64, what does not fit becomes the least long.
template <class Real>
long to_long(Real whole) {
  return std::abs(whole) < static_cast<Real>(0x1p63) ? static_cast<long>(whole) : LONG_MIN;
}

template <class Real>
int classify(Real x) {
  return __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): Real is a type
#define FERRY_DEFINE_MATHEMATICS(Real, suffix)                                                        \
  Real frexp##suffix(Real x, int* exponent) noexcept { return __builtin_frexp##suffix(x, exponent); } \
  Real modf##suffix(Real x, Real* whole) noexcept { return __builtin_modf##suffix(x, whole); }        \
  void sincos##suffix(Real x, Real* sine, Real* cosine) noexcept {                                    \
    __builtin_sincos##suffix(x, sine, cosine);                                                        \
  }                                                                                                   \
  Real remquo##suffix(Real x, Real y, int* quotient) noexcept {                                       \
    return remainder_and_quotient(x, y, quotient);                                                    \
  }                                                                                                   \
  Real lgamma##suffix##_r(Real x, int* sign) noexcept { return log_gamma(x, sign); }                  \
  [[gnu::noinline]] Real fdim##suffix(Real x, Real y) noexcept { return positive_difference(x, y); }  \
  Real scalbln##suffix(Real x, long exponent) noexcept { return scale(x, exponent); }                 \
  Real nexttoward##suffix(Real x, long double target) noexcept { return step_towards(x, target); }    \
  long lrint##suffix(Real x) noexcept { return to_long(std::rint(x)); }                               \
  long long llrint##suffix(Real x) noexcept { return to_long(std::rint(x)); }                         \
  long lround##suffix(Real x) noexcept { return to_long(std::round(x)); }                             \
  long long llround##suffix(Real x) noexcept { return to_long(std::round(x)); }                       \
  Real nan##suffix(const char*) noexcept { return std::numeric_limits<Real>::quiet_NaN(); }           \
  Real drem##suffix(Real x, Real y) noexcept { return std::remainder(x, y); }                         \
  int finite##suffix(Real x) noexcept { return __builtin_isfinite(x); }                               \
  int __finite##suffix(Real x) noexcept { return __builtin_isfinite(x); }                             \
  int __fpclassify##suffix(Real x) noexcept { return classify(x); }                                   \
  int __isinf##suffix(Real x) noexcept { return __builtin_isinf_sign(x); }                            \
  int __isnan##suffix(Real x) noexcept { return __builtin_isnan(x); }                                 \
  int __signbit##suffix(Real x) noexcept { return __builtin_signbit(x); }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

FERRY_DEFINE_MATHEMATICS(float, f)
FERRY_DEFINE_MATHEMATICS(double, )
FERRY_DEFINE_MATHEMATICS(long double, l)

long double nextafterl(long double x, long double target) noexcept { return step_towards(x, target); }
long double fmodl(long double x, long double y) noexcept { return __builtin_fmodl(x, y); }

int fegetround() noexcept { return FE_TONEAREST; }
}
