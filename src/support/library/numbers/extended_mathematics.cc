// libm for long double, over its whole range and to within a few units of its last place. The error, gamma
// and Bessel functions have only double's precision. The compiler makes intrinsics of such calls as sinl, and
// then calls them by those intrinsics' names. Each stays out of line, as its every operation is a call.
#include <array>
#include <climits>
#include <cmath>
#include <limits>
#include <numbers>

#include "support/library/numbers/binary_real.hpp"
#include "support/primitives.hpp"

namespace {

using Extended = long double;
using std::numbers::ln2_v;
using std::numbers::log2e_v;

constexpr Extended pi = std::numbers::pi_v<Extended>;
constexpr Extended infinity = std::numeric_limits<Extended>::infinity();
constexpr Extended invalid = std::numeric_limits<Extended>::quiet_NaN();
/// Beyond this, adding 1 to a square changes nothing.
constexpr Extended large = 0x1p40L;

template <class Coefficient>
constexpr auto tabulate(Coefficient coefficient) {
  std::array<Extended, 24> table{};
  for (int index = 0; index < std::ssize(table); ++index) table[index] = coefficient(index);
  return table;
}

constexpr auto inverse_factorials = tabulate([](int index) {
  Extended factorial = 1;
  for (int factor = 2; factor <= index; ++factor) factorial *= factor;
  return 1 / factorial;
});
constexpr auto inverse_odd_numbers = tabulate([](int index) { return 1.0L / ((2 * index) + 1); });

[[gnu::noinline]] Extended polynomial(Extended x, const Extended* coefficients, int count, int stride = 1) {
  Extended sum = coefficients[(count - 1) * stride];
  for (int index = count - 2; index >= 0; --index) sum = sum * x + coefficients[index * stride];
  return sum;
}

/// For |x| up to ln(2)/2.
Extended small_expm1(Extended x) { return x + (x * x * polynomial(x, &inverse_factorials[2], 14)); }

/// 2^power * e^small.
Extended scaled_exp(Extended power, Extended small) {
  return std::ldexp(1 + small_expm1(small), static_cast<int>(power));
}

/// 2^(coarse + fine), where `fine` holds the bits that `coarse` could not.
[[gnu::noinline]] Extended exp2_of_sum(Extended coarse, Extended fine) {
  const Extended power = std::rint(coarse + fine);
  if (!(std::abs(power) < 20'000)) return std::isnan(coarse) ? coarse : (coarse > 0 ? infinity : 0);
  return scaled_exp(power, ((coarse - power) + fine) * ln2_v<Extended>);
}

/// 2^(x * (factor + correction)).
Extended exp2_of_product(Extended x, Extended factor, Extended correction) {
  const Extended product = x * factor;
  return exp2_of_sum(product, std::fma(x, factor, -product) + (x * correction));
}

/// For 1 + x within a factor of the square root of 2 from 1. log(1 + x) is 2 atanh(x / (2 + x)).
Extended small_log1p(Extended x) {
  const Extended ratio = x / (2 + x);
  const Extended square = ratio * ratio;
  return x - (ratio * (x - (2 * square * polynomial(square, &inverse_odd_numbers[1], 12))));
}

/// The logarithm is power * ln(2) + rest.
struct Logarithm {
  Extended power, rest;
};

[[gnu::noinline]] Logarithm split_log(Extended x) {
  if (!(x > 0) || x == infinity) return {0, x == 0 ? -infinity : (x < 0 ? invalid : x)};
  int power = 0;
  Extended fraction = std::frexp(x, &power);
  if (fraction < std::numbers::sqrt2_v<Extended> / 2) {
    fraction *= 2;
    --power;
  }
  return {static_cast<Extended>(power), small_log1p(fraction - 1)};
}

/// For the functions that go by way of double.
double narrow(Extended x) {
  const auto narrowed = static_cast<double>(x);
  if (x != 0 && std::isfinite(x) && !std::isnormal(narrowed) && narrowed != x)
    ferry_device_decline(ferry::abi::Lack::long_double_range);
  return narrowed;
}

/// A Bessel function of the second kind is infinite only at 0.
Extended finite_unless_at_zero(double result, Extended x) {
  if (std::isinf(result) && x != 0) ferry_device_decline(ferry::abi::Lack::long_double_range);
  return result;
}

/// sin(x + quarter_turns * pi/2).
[[gnu::noinline]] Extended turned_sin(Extended x, int quarter_turns) {
  if (!(std::abs(x) < 0x1p30L)) {
    // The sum of two doubles, whose reduction libdevice does exactly.
    const double head = narrow(x);
    const double tail = static_cast<double>(x - head);
    return quarter_turns == 0 ? (std::sin(head) * std::cos(tail)) + (std::cos(head) * std::sin(tail))
                              : (std::cos(head) * std::cos(tail)) - (std::sin(head) * std::sin(tail));
  }
  if (x == 0) return quarter_turns == 0 ? x : 1;
  const Extended turns = std::rint(x * (2 / pi));
  // pi/2 in three parts, of which the first two multiply exactly.
  x = x - (turns * 0x1.921FB544p0L) - (turns * 0x42D18469p-64L) - (turns * 0x898CC51701B839A2p-128L);
  quarter_turns += static_cast<int>(turns);
  const Extended step = -x * x;
  const Extended value = (quarter_turns & 1) == 0
                             ? x + (x * step * polynomial(step, &inverse_factorials[3], 9, 2))
                             : 1 + (step * polynomial(step, &inverse_factorials[2], 10, 2));
  return (quarter_turns & 2) == 0 ? value : -value;
}

/// For x from 0 to 1: one step of Newton's method from double's answer.
Extended small_atan(Extended x) {
  const Extended guess = std::atan(static_cast<double>(x));
  const Extended tangent = std::tan(guess);
  return guess + ((x - tangent) / (1 + (x * tangent)));
}

/// Stirling's series, for x above 170.
Extended large_lgamma(Extended x) {
  static constexpr std::array<Extended, 4> coefficients = {1.0L / 12, -1.0L / 360, 1.0L / 1260, -1.0L / 1680};
  const Extended correction = polynomial(1 / (x * x), coefficients.data(), coefficients.size()) / x;
  return ((x - 0.5L) * (std::log(x) - 1)) + ((std::log(2 * pi) - 1) / 2) + correction;
}

}  // namespace

extern "C" {

[[gnu::noinline]] Extended ferry_extended_exp(Extended x) {
  return exp2_of_product(x, 0xB8AA3B295C17F0BBp-63L, 0xBE87FED0691D3E89p-127L);
}
[[gnu::noinline]] Extended ferry_extended_exp10(Extended x) {
  if (x == std::rint(x) && x >= 0 && x <= 27) return __builtin_powil(10.0L, static_cast<int>(x));
  return exp2_of_product(x, 0xD49A784BCD1B8AFEp-62L, 0x492BF6FF4DAFDB4Dp-126L);
}
Extended ferry_extended_exp2(Extended x) { return exp2_of_sum(x, 0); }
[[gnu::noinline]] Extended expm1l(Extended x) noexcept {
  if (x == 0) return x;
  return std::abs(x) < 0.34L ? small_expm1(x) : std::exp(x) - 1;
}

[[gnu::noinline]] Extended ferry_extended_log(Extended x) {
  const auto [power, rest] = split_log(x);
  return (power * 0xB17217F7D1CFp-48L) + (rest + (power * 0x79ABC9E3B39803F3p-112L));
}
[[gnu::noinline]] Extended ferry_extended_log2(Extended x) {
  const auto [power, rest] = split_log(x);
  return power + (rest * log2e_v<Extended>);
}
[[gnu::noinline]] Extended ferry_extended_log10(Extended x) {
  const Extended logarithm = std::log(x) * std::numbers::log10e_v<Extended>;
  // Programs count digits with it, so a power of ten must give an integer.
  const Extended whole = std::rint(logarithm);
  return std::abs(logarithm - whole) < 0x1p-56L && ferry_extended_exp10(whole) == x ? whole : logarithm;
}
[[gnu::noinline]] Extended log1pl(Extended x) noexcept {
  if (x > -0.29L && x < 0.41L) return x == 0 ? x : small_log1p(x);
  const Extended sum = 1 + x;
  return sum > 0 && sum < large ? std::log(sum) + ((x - (sum - 1)) / sum) : std::log(sum);
}

[[gnu::noinline]] Extended ferry_extended_powi(Extended x, int power) {
  Extended result = 1;
  for (unsigned rest = power < 0 ? -static_cast<unsigned>(power) : power; rest != 0; rest /= 2, x *= x) {
    if (rest % 2 == 1) result *= x;
  }
  return power < 0 ? 1 / result : result;
}

[[gnu::noinline]] Extended ferry_extended_pow(Extended x, Extended y) {
  const Extended size = std::abs(x);
  if (y == 0 || x == 1 || (size == 1 && std::isinf(y))) return 1;
  const bool is_whole = y == std::rint(y);
  if (is_whole && std::abs(y) <= 32 && size > 1e-100L && size < 1e100L)
    return __builtin_powil(x, static_cast<int>(y));
  if (x < 0 && x > -infinity && !is_whole) return invalid;

  const auto [power, rest] = split_log(size);
  const Extended coarse = y * power;
  const Extended fine = y * rest * log2e_v<Extended>;
  const Extended estimate = y * (power + (rest * log2e_v<Extended>));
  const Extended magnitude = std::abs(estimate) < 20'000
                                 ? exp2_of_sum(coarse, std::fma(y, power, -coarse) + fine)
                                 : exp2_of_sum(estimate, 0);
  return is_whole && std::abs(std::fmod(y, 2.0L)) == 1 ? std::copysign(magnitude, x) : magnitude;
}

[[gnu::noinline]] Extended cbrtl(Extended x) noexcept {
  if (x == 0 || !std::isfinite(x)) return x;
  const int power = std::ilogb(x) / 3;
  x = std::ldexp(x, -3 * power);
  const Extended guess = std::cbrt(static_cast<double>(x));
  return std::ldexp(guess - ((guess - (x / (guess * guess))) / 3), power);
}

[[gnu::noinline]] Extended hypotl(Extended x, Extended y) noexcept {
  if (std::isinf(x) || std::isinf(y)) return infinity;
  int power = 0;
  std::frexp(std::fmax(std::abs(x), std::abs(y)), &power);
  x = std::ldexp(x, -power);
  y = std::ldexp(y, -power);
  return std::ldexp(std::sqrt((x * x) + (y * y)), power);
}

Extended ferry_extended_sin(Extended x) { return turned_sin(x, 0); }
Extended ferry_extended_cos(Extended x) { return turned_sin(x, 1); }
Extended ferry_extended_tan(Extended x) { return turned_sin(x, 0) / turned_sin(x, 1); }
Extended ferry_extended_sincos_first(Extended x) { return turned_sin(x, 0); }
Extended ferry_extended_sincos_second(Extended x) { return turned_sin(x, 1); }

[[gnu::noinline]] Extended ferry_extended_atan2(Extended y, Extended x) {
  const Extended rise = std::abs(y);
  const Extended run = std::abs(x);
  Extended angle = rise == 0 ? 0 : pi / 4;
  if (rise != run) {
    const Extended lesser = small_atan(rise < run ? rise / run : run / rise);
    angle = rise < run ? lesser : (pi / 2) - lesser;
  }
  return std::copysign(std::signbit(x) ? pi - angle : angle, y);
}
Extended ferry_extended_atan(Extended x) { return ferry_extended_atan2(x, 1); }
Extended ferry_extended_asin(Extended x) { return ferry_extended_atan2(x, std::sqrt((1 - x) * (1 + x))); }
Extended ferry_extended_acos(Extended x) { return ferry_extended_atan2(std::sqrt((1 - x) * (1 + x)), x); }

[[gnu::noinline]] Extended ferry_extended_cosh(Extended x) {
  const Extended root = std::exp(std::abs(x) / 2);  // whose square may overflow when the result does not
  return (root / 2 * root) + (0.5L / root / root);
}
[[gnu::noinline]] Extended ferry_extended_sinh(Extended x) {
  if (std::abs(x) > 25) return std::copysign(ferry_extended_cosh(x), x);
  const Extended growth = expm1l(std::abs(x));
  return std::copysign((growth + (growth / (growth + 1))) / 2, x);
}
[[gnu::noinline]] Extended ferry_extended_tanh(Extended x) {
  const Extended decay = expm1l(-2 * std::abs(x));
  return std::copysign(decay / (decay + 2), x);
}

[[gnu::noinline]] Extended asinhl(Extended x) noexcept {
  const Extended size = std::abs(x);
  if (size > large) return std::copysign(std::log(size) + ln2_v<Extended>, x);
  return std::copysign(log1pl(size + (x * x / (1 + std::sqrt(1 + (x * x))))), x);
}
[[gnu::noinline]] Extended acoshl(Extended x) noexcept {
  if (x > large) return std::log(x) + ln2_v<Extended>;
  return x < 1 ? invalid : log1pl((x - 1) + std::sqrt((x - 1) * (x + 1)));
}
[[gnu::noinline]] Extended atanhl(Extended x) noexcept {
  const Extended size = std::abs(x);
  return std::copysign(log1pl(2 * size / (1 - size)) / 2, x);
}

[[gnu::noinline]] Extended erfl(Extended x) noexcept {
  return std::abs(x) < 1 / large ? x * 2 * std::numbers::inv_sqrtpi_v<Extended>
                                 : std::erf(static_cast<double>(x));
}

[[gnu::noinline]] Extended erfcl(Extended x) noexcept {
  if (!(x > 26)) return std::erfc(static_cast<double>(x));
  // Where double underflows, the asymptotic series takes few terms.
  Extended sum = 1;
  for (int term = 15; term > 0; term -= 2) sum = 1 - (term * sum / (2 * x * x));
  return std::exp(-x * x) * sum / x * std::numbers::inv_sqrtpi_v<Extended>;
}

[[gnu::noinline]] Extended lgammal(Extended x) noexcept {
  if (std::abs(x) < 1 / large / large) return -std::log(std::abs(x));
  return x > 170 && x < infinity ? large_lgamma(x) : std::lgamma(static_cast<double>(x));
}

[[gnu::noinline]] Extended tgammal(Extended x) noexcept {
  if (std::abs(x) < 1 / large / large) return 1 / x;
  if (x > 170) return std::exp(lgammal(x));
  if (x < -170 && x != std::rint(x))
    return pi / std::sin(pi * std::fmod(x, 2.0L)) * std::exp(-lgammal(1 - x));
  return std::tgamma(static_cast<double>(x));
}

Extended j0l(Extended x) noexcept { return j0(static_cast<double>(x)); }
Extended j1l(Extended x) noexcept { return std::abs(x) < 1 / large ? x / 2 : j1(static_cast<double>(x)); }
Extended jnl(int order, Extended x) noexcept { return jn(order, static_cast<double>(x)); }
Extended y0l(Extended x) noexcept { return y0(narrow(x)); }
Extended y1l(Extended x) noexcept { return finite_unless_at_zero(y1(narrow(x)), x); }
Extended ynl(int order, Extended x) noexcept { return finite_unless_at_zero(yn(order, narrow(x)), x); }

int ilogbl(Extended x) noexcept {
  const ferry::library::Parts parts = ferry::library::take_apart(x);
  if (parts.significand != 0) return parts.exponent + 63;
  return parts.kind == ferry::library::Parts::infinite ? INT_MAX : FP_ILOGB0;
}
Extended logbl(Extended x) noexcept {
  if (x == 0) return -infinity;
  return std::isfinite(x) ? ilogbl(x) : std::abs(x);
}

[[gnu::noinline]] Extended remainderl(Extended x, Extended y) noexcept {
  y = std::abs(y);
  const Extended of_two = std::fmod(std::abs(x), 2 * y);
  const bool is_odd = of_two >= y;
  const Extended rest = is_odd ? of_two - y : of_two;
  const Extended nearest = rest > y - rest || (rest == y - rest && is_odd) ? rest - y : rest;
  return std::signbit(x) ? -nearest : nearest;
}
}
