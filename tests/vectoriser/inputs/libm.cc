#include <cmath>
#include <complex>
#include <cstdlib>

#include "columns.h"

// Each item applies one function, chosen by its key, to a double and to a float.
template <class T>
static T apply(long which, T x) {
  using namespace std;
  const T unit = x / 4, real = (x - 2) * 5;
  switch (which % 27) {
    case 0: return acos(unit);
    case 1: return acosh(1 + x);
    case 2: return asin(unit);
    case 3: return asinh(real);
    case 4: return atan(real);
    case 5: return atan2(real, 1 - x);
    case 6: return atanh(unit);
    case 7: return cbrt(real);
    case 8: return cos(real);
    case 9: return cosh(real);
    case 10: return erf(x);
    case 11: return erfc(x);
    case 12: return exp(real);
    case 13: return sizeof(T) == 4 ? exp10f(real) : exp10(real);
    case 14: return exp2(real);
    case 15: return expm1(real);
    case 16: return hypot(real, x);
    case 17: return log(real);
    case 18: return log10(x);
    case 19: return log1p(x);
    case 20: return log2(x);
    case 21: return pow(x, real);
    case 22: return sin(real);
    case 23: return sinh(real);
    case 24: return tan(real);
    case 25: return tanh(real);
    default: return tgamma(x);
  }
}

ITEM(doubles) { c->out[i] = apply<double>(i, c->x[i]); }
ITEM(floats) { c->out[i] = apply<float>(i, c->x[i]); }

ITEM(sine_and_cosine) { sincos(c->x[i], &c->out[i], &c->out[c->count + i]); }

ITEM(static_table) {
  static const double scale = [&] { return std::strtod("1.25", nullptr) + c->parameter; }();
  c->out[i] = std::sin(c->x[i] * scale) + std::exp(c->x[i]) * std::log(scale);
}

ITEM(complex_functions) {
  const double parts[] = {c->x[i] - 2, 0.0, -0.0, c->key[i] - 500.0, INFINITY, 1e-300};
  const std::complex<double> z(parts[i % 6], parts[i / 6 % 6]);
  const std::complex<double> w = i / 36 % 2 ? std::sqrt(z) : std::exp(z);
  c->out[4 * i] = w.real(), c->out[4 * i + 1] = w.imag();
  c->out[4 * i + 2] = std::abs(z), c->out[4 * i + 3] = std::arg(z);
}

// The sine is the same for all lanes of a group only until lanes are regrouped.
ITEM(sines_of_a_counter) {
  double total = 0;
  for (long k = 0; k < c->key[i] % 64; ++k) total += std::sin(0.7 * k) * c->x[i];
  c->out[i] = total;
}

ITEM(powers_and_tails) {
  const double bases[] = {c->x[i] - 4.1, c->x[i], 0.0, -0.0, -1, -INFINITY, NAN};
  const double exponents[] = {3, -3, 4, 0.5, -1.5, 0, INFINITY, -INFINITY, NAN, 0x1p53 - 1, 1e300};
  const double power = std::pow(bases[i % 7], exponents[i / 7 % 11]);
  c->out[4 * i] = power == 0 ? 1 / power : power;
  c->out[4 * i + 1] = std::exp(-700 - c->key[i] / 10.0);
  c->out[4 * i + 2] = std::erfc(26 + c->x[i]);
  c->out[4 * i + 3] = (std::exp(-102 - float(c->x[i])) == 0) + 2 * (std::erfc(8.5f + float(c->x[i])) == 0);
}

// A lane that has finished would go on to the logarithms of negative numbers.
ITEM(repeated_logarithms) {
  double value = std::exp(c->x[i] * c->x[i] * 10), total = 0;
  do {
    total += std::exp(-value) + std::pow(value - 3, c->parameter);
    value = std::log(value);
  } while (value > 0);
  c->out[i] = total + value;
}
