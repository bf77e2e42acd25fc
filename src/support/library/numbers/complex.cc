// <complex.h>, and the compiler's helpers for multiplying and dividing. The inverse functions use Kahan's
// formulas, which put each branch cut on the side that a zero's sign says.
#include <cmath>
#include <limits>
#include <numbers>

namespace {

template <class Real>
struct Complex {
  Real re, im;

  Complex times_i() const { return {-im, re}; }
  Complex over_i() const { return {im, -re}; }
  bool is_infinite() const { return std::isinf(re) || std::isinf(im); }
  bool is_nan() const { return std::isnan(re) && std::isnan(im); }

  bool is_finite() const { return std::isfinite(re) && std::isfinite(im); }
  Real longer() const { return std::fmax(std::abs(re), std::abs(im)); }
  /// Beside its square, 1 is nothing.
  bool is_huge() const { return longer() > 1 / std::numeric_limits<Real>::epsilon(); }

  Complex without_nans() const { return {std::isnan(re) ? 0 : re, std::isnan(im) ? 0 : im}; }

  /// An infinity as a direction: infinite parts become 1 and the others 0.
  Complex direction() const {
    return {std::copysign(Real(std::isinf(re) ? 1 : 0), re), std::copysign(Real(std::isinf(im) ? 1 : 0), im)};
  }
};

template <class Real>
constexpr Real infinity = std::numeric_limits<Real>::infinity();

template <class Real>
Complex<Real> plain_product(Complex<Real> z, Complex<Real> w) {
  return {(z.re * w.re) - (z.im * w.im), (z.re * w.im) + (z.im * w.re)};
}

template <class Real>
Complex<Real> scaled(Complex<Real> z, Real factor) {
  return {z.re * factor, z.im * factor};
}

/// An infinite factor gives an infinite product, even where the plain formula gives NaN.
template <class Real>
Complex<Real> multiply(Complex<Real> z, Complex<Real> w) {
  const Complex<Real> product = plain_product(z, w);
  if (!product.is_nan() || !(z.is_infinite() || w.is_infinite() || std::isinf(z.longer() * w.longer())))
    return product;
  const auto direction = [](Complex<Real> factor) {
    return factor.is_infinite() ? factor.direction() : factor.without_nans();
  };
  return scaled(plain_product(direction(z), direction(w)), infinity<Real>);
}

/// Smith's method, which squares nothing and so rarely overflows.
template <class Real>
Complex<Real> divide(Complex<Real> z, Complex<Real> w) {
  const bool is_steep = std::abs(w.re) < std::abs(w.im);
  using Limits = std::numeric_limits<Real>;
  // The sums below must not overflow, nor lose the bits of a subnormal.
  const Real longest = std::fmax(z.longer(), w.longer());
  const bool has_tiny_part =
      w.longer() < Limits::epsilon() || std::fmin(std::abs(z.re), std::abs(z.im)) < Limits::min();
  const bool is_tiny = has_tiny_part && longest < Limits::max() * Limits::epsilon() / 2;
  const Real scale = w.longer() > Limits::max() / 2 ? Real{0.5} : (is_tiny ? 1 / Limits::epsilon() : 1);
  const Complex<Real> top = scaled(is_steep ? z.over_i() : z, scale);
  const Complex<Real> bottom = scaled(is_steep ? w.over_i() : w, scale);
  const Real slope = bottom.im / bottom.re;
  const Real size = bottom.re + (bottom.im * slope);
  Complex<Real> quotient = {(top.re + (top.im * slope)) / size, (top.im - (top.re * slope)) / size};
  if (std::abs(slope) < Limits::min() && bottom.im != 0) [[unlikely]] {
    // The slope has lost bits that its products with the top would keep.
    quotient = {(top.re + (bottom.im * (top.im / bottom.re))) / size,
                (top.im - (bottom.im * (top.re / bottom.re))) / size};
  }
  if (!quotient.is_nan()) return quotient;

  if (w.re == 0 && w.im == 0) return scaled(z, std::copysign(infinity<Real>, w.re));
  const Complex<Real> conjugate = {w.re, -w.im};
  if (z.is_infinite() && w.is_finite())
    return scaled(plain_product(z.direction(), conjugate), infinity<Real>);
  return w.is_infinite() && z.is_finite() ? scaled(plain_product(z, conjugate.direction()), Real{0})
                                          : quotient;
}

/// A product in which zero wins over infinity and NaN.
template <class Real>
Real times_or_zero(Real size, Real factor) {
  return factor == 0 ? std::copysign(Real{1}, size) * factor : size * factor;
}

template <class Real>
Complex<Real> complex_sqrt(Complex<Real> z) {
  if (z.re == 0 && z.im == 0) return {0, z.im};
  if (std::isinf(z.im)) return {infinity<Real>, z.im};
  const Real shrink = z.longer() > 1 ? 0.25 : 0x1p70;
  const Real root = std::sqrt(((std::abs(z.re) * shrink) + std::hypot(z.re * shrink, z.im * shrink)) / 2) *
                    (z.longer() > 1 ? 2 : Real{0x1p-35});
  const Real other = std::abs(z.im) / root / 2;
  return z.re >= 0 ? Complex{root, std::copysign(other, z.im)} : Complex{other, std::copysign(root, z.im)};
}

/// Up to this, e^x is finite.
template <class Real>
constexpr Real safe_exponent = static_cast<int>(Real{0.69} * std::numeric_limits<Real>::max_exponent);

/// e^x * z * share, for an x whose e^x alone may overflow.
template <class Real>
Complex<Real> grown(Complex<Real> z, Real x, Real share) {
  const Real root = std::exp(x / 4);
  const auto grow = [&](Real part) { return part == 0 ? part : part * root * share * root * root * root; };
  return {grow(z.re), grow(z.im)};
}

template <class Real>
Complex<Real> complex_exp(Complex<Real> z) {
  if (z.re == -infinity<Real> && !std::isfinite(z.im)) return {0, 0};
  if (z.re == infinity<Real> && !std::isfinite(z.im)) return {z.re, z.im - z.im};
  if (z.re > safe_exponent<Real>) return grown<Real>({std::cos(z.im), std::sin(z.im)}, z.re, 1);
  const Real size = std::exp(z.re);
  return {size * std::cos(z.im), times_or_zero(size, std::sin(z.im))};
}

/// log |z|, even where |z| overflows or is subnormal.
template <class Real>
Real log_of_size(Complex<Real> z) {
  const int power = z.longer() > 1 ? -1 : 70;
  const Complex<Real> near = scaled(z, z.longer() > 1 ? Real{0.5} : Real{0x1p70});
  return std::log(std::hypot(near.re, near.im)) - (power * std::numbers::ln2_v<Real>);
}

template <class Real>
Complex<Real> complex_log(Complex<Real> z) {
  const Real size = std::hypot(z.re, z.im);
  const Real angle = std::atan2(z.im, z.re);
  if (!(size > Real{0.75} && size < Real{1.5}))
    return {std::isnormal(size) ? std::log(size) : log_of_size(z), angle};
  const Real larger = std::fmax(std::abs(z.re), std::abs(z.im));
  const Real smaller = std::fmin(std::abs(z.re), std::abs(z.im));
  return {std::log1p(((larger - 1) * (larger + 1)) + (smaller * smaller)) / 2, angle};
}

template <class Real>
Complex<Real> complex_sinh(Complex<Real> z) {
  if (!std::isfinite(z.im) && (z.re == 0 || std::isinf(z.re))) return {std::abs(z.re), z.im - z.im};
  if (std::abs(z.re) > safe_exponent<Real>)
    return grown<Real>({std::copysign(Real{1}, z.re) * std::cos(z.im), std::sin(z.im)}, std::abs(z.re), 0.5);
  return {std::sinh(z.re) * std::cos(z.im), times_or_zero(std::cosh(z.re), std::sin(z.im))};
}

template <class Real>
Complex<Real> complex_sin(Complex<Real> z) {
  if (!std::isfinite(z.re) && std::isinf(z.im)) return {z.re - z.re, infinity<Real>};
  return complex_sinh(z.times_i()).over_i();
}

template <class Real>
Complex<Real> complex_cosh(Complex<Real> z) {
  if (!std::isfinite(z.im) && z.re == 0) return {z.im - z.im, 0};
  if (!std::isfinite(z.im) && std::isinf(z.re)) return {infinity<Real>, z.im - z.im};
  if (std::abs(z.re) > safe_exponent<Real>)
    return grown<Real>({std::cos(z.im), std::copysign(Real{1}, z.re) * std::sin(z.im)}, std::abs(z.re), 0.5);
  return {std::cosh(z.re) * std::cos(z.im), times_or_zero(std::sinh(z.re), std::sin(z.im))};
}

template <class Real>
Complex<Real> complex_tanh(Complex<Real> z) {
  if (std::isnan(z.re) && z.im == 0) return z;
  if (!std::isfinite(z.im)) {
    if (std::isinf(z.re)) return {std::copysign(Real{1}, z.re), std::copysign(Real{0}, z.im)};
    return {z.re == 0 ? z.re : z.im - z.im, z.im - z.im};
  }
  const Real sine = std::sin(z.im);
  const Real cosine = std::cos(z.im);
  if (std::abs(z.re) > 25)
    return {std::copysign(Real{1}, z.re), 4 * sine * cosine * std::exp(-2 * std::abs(z.re))};
  const Real growth = std::sinh(z.re);
  const Real size = (growth * growth) + (cosine * cosine);
  return {growth * std::cosh(z.re) / size, sine * cosine / size};
}

template <class Real>
Complex<Real> complex_asin(Complex<Real> z) {
  if (z.re == 0 && std::isnan(z.im)) return z;
  if (z.is_huge())
    return {std::atan2(z.re, std::abs(z.im)),
            std::copysign(log_of_size(z) + std::numbers::ln2_v<Real>, z.im)};
  const Complex<Real> below = complex_sqrt<Real>({1 - z.re, -z.im});
  const Complex<Real> above = complex_sqrt<Real>({1 + z.re, z.im});
  return {std::atan2(z.re, (below.re * above.re) - (below.im * above.im)),
          std::asinh((below.re * above.im) - (below.im * above.re))};
}

template <class Real>
Complex<Real> complex_acos(Complex<Real> z) {
  if (z.re == 0 && std::isnan(z.im)) return {std::numbers::pi_v<Real> / 2, z.im};
  if (z.is_huge()) {
    // C leaves the sign open for a NaN, and a GPU's negation of one may keep its sign.
    const Real size = log_of_size(z) + std::numbers::ln2_v<Real>;
    return {std::atan2(std::abs(z.im), z.re), z.im < 0 || (z.im == 0 && std::signbit(z.im)) ? size : -size};
  }
  const Complex<Real> below = complex_sqrt<Real>({1 - z.re, -z.im});
  const Complex<Real> above = complex_sqrt<Real>({1 + z.re, z.im});
  return {2 * std::atan2(below.re, above.re), std::asinh((above.re * below.im) - (above.im * below.re))};
}

template <class Real>
Complex<Real> complex_acosh(Complex<Real> z) {
  const Complex<Real> angle = complex_acos(z);
  return {std::abs(angle.im), std::copysign(angle.re, z.im)};
}

template <class Real>
Complex<Real> complex_atanh(Complex<Real> z) {
  if (z.re == 0 && std::isnan(z.im)) return z;
  if (z.is_huge()) {
    const Real size = std::hypot(z.re / 2, z.im / 2);
    const Real angle = std::copysign(std::numbers::pi_v<Real> / 2, z.im);
    if (z.is_infinite()) return {std::copysign(Real{0}, z.re), std::isnan(z.im) ? z.im : angle};
    return {z.re / 4 / size / size, std::isnan(size) ? size : angle};
  }
  const Real across = std::abs(z.re);
  const Real distance = std::hypot(1 - across, z.im);
  const Real growth = distance < std::numeric_limits<Real>::epsilon() / 4
                          ? (std::numbers::ln2_v<Real> - std::log(distance)) / 2
                          : std::log1p(4 * (across / distance) / distance) / 4;
  return {std::copysign(growth, z.re),
          std::atan2(2 * z.im, ((1 - across) * (1 + across)) - (z.im * z.im)) / 2};
}

template <class Real>
Complex<Real> complex_projection(Complex<Real> z) {
  return z.is_infinite() ? Complex{infinity<Real>, std::copysign(Real{0}, z.im)} : z;
}

template <class Native>
auto parts(Native z) {
  return Complex{__real__ z, __imag__ z};
}

template <class Real>
auto native(Complex<Real> z) {
  return __builtin_complex(z.re, z.im);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): Real is a type
#define FERRY_DEFINE_UNARY(Real, name, value)           \
  _Complex Real name(_Complex Real argument) noexcept { \
    const Complex<Real> z = parts(argument);            \
    return native<Real>(value);                         \
  }

#define FERRY_DEFINE_COMPLEX(Real, suffix, mode)                                             \
  _Complex Real __mul##mode##3(Real a, Real b, Real c, Real d) noexcept {                    \
    return native(multiply<Real>({a, b}, {c, d}));                                           \
  }                                                                                          \
  _Complex Real __div##mode##3(Real a, Real b, Real c, Real d) noexcept {                    \
    return native(divide<Real>({a, b}, {c, d}));                                             \
  }                                                                                          \
  Real creal##suffix(_Complex Real z) noexcept { return __real__ z; }                        \
  Real cimag##suffix(_Complex Real z) noexcept { return __imag__ z; }                        \
  Real cabs##suffix(_Complex Real z) noexcept { return std::hypot(__real__ z, __imag__ z); } \
  Real carg##suffix(_Complex Real z) noexcept { return std::atan2(__imag__ z, __real__ z); } \
  _Complex Real conj##suffix(_Complex Real z) noexcept { return ~z; }                        \
  _Complex Real cpow##suffix(_Complex Real z, _Complex Real power) noexcept {                \
    return native(complex_exp(multiply(parts(power), complex_log(parts(z)))));               \
  }                                                                                          \
  FERRY_DEFINE_UNARY(Real, cproj##suffix, complex_projection(z))                             \
  FERRY_DEFINE_UNARY(Real, csqrt##suffix, complex_sqrt(z))                                   \
  FERRY_DEFINE_UNARY(Real, cexp##suffix, complex_exp(z))                                     \
  FERRY_DEFINE_UNARY(Real, clog##suffix, complex_log(z))                                     \
  FERRY_DEFINE_UNARY(Real, csinh##suffix, complex_sinh(z))                                   \
  FERRY_DEFINE_UNARY(Real, ccosh##suffix, complex_cosh(z))                                   \
  FERRY_DEFINE_UNARY(Real, ctanh##suffix, complex_tanh(z))                                   \
  FERRY_DEFINE_UNARY(Real, csin##suffix, complex_sin(z))                                     \
  FERRY_DEFINE_UNARY(Real, ccos##suffix, complex_cosh(z.times_i()))                          \
  FERRY_DEFINE_UNARY(Real, ctan##suffix, complex_tanh(z.times_i()).over_i())                 \
  FERRY_DEFINE_UNARY(Real, casin##suffix, complex_asin(z))                                   \
  FERRY_DEFINE_UNARY(Real, cacos##suffix, complex_acos(z))                                   \
  FERRY_DEFINE_UNARY(Real, catan##suffix, complex_atanh(z.times_i()).over_i())               \
  FERRY_DEFINE_UNARY(Real, casinh##suffix, complex_asin(z.times_i()).over_i())               \
  FERRY_DEFINE_UNARY(Real, cacosh##suffix, complex_acosh(z))                                 \
  FERRY_DEFINE_UNARY(Real, catanh##suffix, complex_atanh(z))
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
FERRY_DEFINE_COMPLEX(float, f, sc)
FERRY_DEFINE_COMPLEX(double, , dc)
FERRY_DEFINE_COMPLEX(long double, l, xc)
}
