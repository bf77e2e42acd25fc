// The work that ferry, the CPU's compilers and hand-written CUDA all do.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

namespace bench {

/// A list of `make(i)`.
template <class Make>
auto tabulate(std::size_t count, Make make) {
  std::vector<decltype(make(0))> list(count);
  for (std::size_t i = 0; i < count; ++i) list[i] = make(i);
  return list;
}

inline double ramp(std::size_t i) { return static_cast<double>(i); }

/// A permutation of the numbers below `count`, which is a power of two.
ANYWHERE inline std::size_t shuffled(std::size_t i, std::size_t count) {
  return i * 2654435761U & (count - 1);
}

struct Turn {
  double sine, cosine;
};

ANYWHERE inline Turn turn(double angle) {
#ifdef __CUDA_ARCH__
  Turn both;
  sincos(angle, &both.sine, &both.cosine);  // nvcc does not join the two itself
  return both;
#else
  return {std::sin(angle), std::cos(angle)};
#endif
}

/// SplitMix64.
struct Generator {
  std::uint64_t state;

  ANYWHERE double uniform() {
    std::uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (static_cast<double>((bits ^ bits >> 31) >> 12) + 0.5) * 0x1p-52;
  }
};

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

/// The same formula with no objects, as someone who knows its shape would write it.
struct FlatFormula {
  double slopes[8], offsets[8];

  FlatFormula() {
    for (int leaf = 0; leaf < 8; ++leaf) slopes[leaf] = slope_of(leaf), offsets[leaf] = offset_of(leaf);
  }
  template <class Real>
  ANYWHERE Real product(int leaf, Real x) const {
    return (slopes[leaf] * x + offsets[leaf]) * (slopes[leaf + 1] * x + offsets[leaf + 1]);
  }
  template <class Real>
  ANYWHERE Real operator()(Real x) const {
    return (product(0, x) + product(2, x)) * (product(4, x) + product(6, x));
  }
};

struct Vector {
  double x, y, z;
};
ANYWHERE inline Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
ANYWHERE inline Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
ANYWHERE inline Vector operator*(double k, Vector a) { return {k * a.x, k * a.y, k * a.z}; }
ANYWHERE inline double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

struct Star {
  Vector position, velocity;
  double mass;
};
inline constexpr double softening = 1e-4;
inline constexpr double tick = 1e-3;

inline Star star(std::size_t i) {
  Generator random{i};
  return {{random.uniform(), random.uniform(), random.uniform()}, {0, 0, 0}, random.uniform()};
}

ANYWHERE inline Vector pull(Vector on, Vector from, double mass) {
  const Vector gap = from - on;
  const double square = dot(gap, gap) + softening;
  return mass / (square * std::sqrt(square)) * gap;
}

ANYWHERE inline Star advance(Star star, Vector acceleration) {
  star.velocity = star.velocity + tick * acceleration;
  star.position = star.position + tick * star.velocity;
  return star;
}

inline constexpr int stencil_steps = 1000;

inline double first_heat(std::size_t cell) { return static_cast<double>(cell % 1009); }

/// One step of the heat equation at a cell of a square plate, whose edges stay as they are.
template <class Plate, class Index>
ANYWHERE double diffuse(const Plate& heat, Index row, Index column, Index side) {
  const Index cell = row * side + column;
  if (row == 0 || column == 0 || row == side - 1 || column == side - 1) return heat[cell];
  return 0.2 * (heat[cell] + heat[cell - 1] + heat[cell + 1] + heat[cell - side] + heat[cell + side]);
}

inline constexpr Contract asian{100, 100, 0.03, 0.25, 1};
inline constexpr int fixings = 64;

/// What a call on the average price pays on one random path.
ANYWHERE inline double asian_payoff(const Contract& c, std::size_t path) {
  const double drift = (c.rate - 0.5 * c.volatility * c.volatility) * c.years / fixings;
  const double shock = c.volatility * std::sqrt(c.years / fixings);
  Generator random{path};
  double price = c.spot;
  double total = 0;
  for (int fixing = 0; fixing < fixings; ++fixing) {
    const double radius = std::sqrt(-2 * std::log(random.uniform()));
    price *= std::exp(drift + shock * radius * std::cos(2 * M_PI * random.uniform()));
    total += price;
  }
  return std::fmax(total / fixings - c.strike, 0.0);
}

struct Orbit {
  double mean_anomaly, eccentricity;
};

inline Orbit orbit(std::size_t i) {
  Generator random{i};
  return {M_PI * random.uniform(), 0.999 * random.uniform()};
}

/// Kepler's equation by Newton's method. Neighbouring orbits take different numbers of steps.
ANYWHERE inline double eccentric_anomaly(const Orbit& orbit) {
  double anomaly = M_PI;
  double step = 1;
  while (std::fabs(step) > 1e-12) {
    const auto [sine, cosine] = turn(anomaly);
    step = (anomaly - orbit.eccentricity * sine - orbit.mean_anomaly) / (1 - orbit.eccentricity * cosine);
    anomaly -= step;
  }
  return anomaly;
}

inline constexpr int launches = 1000;

}  // namespace bench
