#include <cfloat>
#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

struct Term { char tag; long double weight; };
static const Term constants[] = {{'a', 1e-4000L}, {'b', 1.0L / 3}};
static Term variables[] = {{'c', 1e4000L}, {'d', 3}};

[[gnu::noinline]] static Term combine(Term one, long double factor) { return {one.tag, one.weight * factor}; }
[[gnu::noinline]] static std::complex<long double> turn(std::complex<long double> z) { return z * z / (z + 1.0L); }

double f(double x) {
  int bits = 0;
  for (long double step = x / x; 1 + step > 1; step /= 2) ++bits;
  long double factorial = 1;
  for (int i = 2; i < 1000 + x; ++i) factorial *= i;
  const auto exact = static_cast<std::uint64_t>(x * 1e18) | 1;
  const std::vector<long double> stored(3, exact);
  const Term product = combine(constants[x > 2], variables[x > 2].weight);
  return bits + std::log10(factorial) / 1000 + static_cast<std::uint64_t>(stored[2]) % 10 + product.weight +
         std::abs(turn({x, 1})) + (LDBL_MAX / x < INFINITY) + ((1 + x * LDBL_EPSILON) - 1) / LDBL_EPSILON;
}
