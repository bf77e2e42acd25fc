// The work that ferry, the CPU's compilers and hand-written CUDA all do.
#pragma once

#include <cmath>
#include <cstddef>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

namespace bench {

struct Contract {
  double spot, strike, rate, volatility, years;
};

inline Contract contract(std::size_t i) {
  const auto cycle = [i](std::size_t period) { return static_cast<double>(i % period); };
  return {75 + cycle(53), 100, 0.005 + 0.01 * cycle(6), 0.12 + 0.04 * cycle(9), 0.2 + 0.3 * cycle(7)};
}

ANYWHERE inline double normal_cdf(double z) { return 0.5 * std::erfc(-M_SQRT1_2 * z); }

ANYWHERE inline double european_call(const Contract& c) {
  const double deviation = c.volatility * std::sqrt(c.years);
  const double upper = (std::log(c.spot / c.strike) + c.rate * c.years) / deviation + 0.5 * deviation;
  return c.spot * normal_cdf(upper) - c.strike * std::exp(-c.rate * c.years) * normal_cdf(upper - deviation);
}

/// An American put on a binomial lattice of 256 steps, rolled back through a local array.
ANYWHERE inline double american_put(const Contract& c) {
  constexpr int depth = 256;
  const double rise = std::exp(c.volatility * std::sqrt(c.years / depth));
  const double growth = std::exp(c.rate * c.years / depth);
  const double chance = (growth * rise - 1) / (rise * rise - 1);
  const double if_up = chance / growth;
  const double if_down = (1 - chance) / growth;

  double worth[depth + 2] = {};
  double bottom = c.spot * std::pow(rise, -depth);
  for (int level = depth; level >= 0; --level) {
    double price = bottom;
    for (int node = 0; node <= level; ++node) {
      worth[node] = std::fmax(if_up * worth[node + 1] + if_down * worth[node], c.strike - price);
      price *= rise * rise;
    }
    bottom *= rise;
  }
  return worth[0];
}

/// The Mandelbrot escape count of one pixel in rows of 1,024.
ANYWHERE inline double escape_count(std::size_t pixel) {
  const std::size_t row = pixel / 1024 % 64;
  const double real = -2 + 2.6 / 1024 * static_cast<double>(pixel % 1024);
  const double imaginary = static_cast<double>(row) / 64;
  double x = 0;
  double y = 0;
  int count = 0;
  while (count < 500 && x * x + y * y < 4) {
    const double next_x = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next_x;
    ++count;
  }
  return count;
}

ANYWHERE inline double radiance(double frequency, double temperature) {
  return frequency * frequency * frequency / (std::exp(frequency / temperature) - 1);
}

/// The midpoint rule with 256 points, on the i-th of 2^20 slices of [0, 10].
template <class Integrand>
ANYWHERE double slice(const Integrand& f, std::size_t i) {
  constexpr int points = 256;
  constexpr double width = 10.0 / points / (1 << 20);
  double total = 0;
  for (int k = 0; k < points; ++k) total += f(width * (static_cast<double>(i) * points + k + 0.5));
  return width * total;
}

/// A formula as a tree of objects: eight lines, multiplied in pairs, then added in pairs, then multiplied.
struct Term {
  ANYWHERE virtual double value(double x) const = 0;
};

struct Affine : Term {
  ANYWHERE Affine(double slope, double offset) : slope(slope), offset(offset) {}
  ANYWHERE double value(double x) const override { return slope * x + offset; }
  double slope, offset;
};

template <bool Multiplies>
struct Combined : Term {
  ANYWHERE Combined(const Term* left, const Term* right) : left(left), right(right) {}
  ANYWHERE double value(double x) const override {
    return Multiplies ? left->value(x) * right->value(x) : left->value(x) + right->value(x);
  }
  const Term *left, *right;
};

ANYWHERE inline double slope_of(int leaf) { return 0.125 * (leaf + 1); }
ANYWHERE inline double offset_of(int leaf) { return 2.0 / (leaf + 2); }

template <int Leaves = 8>
ANYWHERE const Term* build_formula(int first = 0) {
  if constexpr (Leaves == 1) {
    return new Affine(slope_of(first), offset_of(first));
  } else {
    return new Combined<Leaves != 4>(build_formula<Leaves / 2>(first),
                                     build_formula<Leaves / 2>(first + Leaves / 2));
  }
}

struct Sizes {
  std::size_t options, lattices, pixels, slices;
};
inline constexpr Sizes gpu_sizes{1 << 24, 10000, 1 << 24, 1 << 20};
inline constexpr Sizes core_sizes{1 << 20, 1024, 1 << 16, 1 << 14};
inline constexpr int repeats = 7;

}  // namespace bench
