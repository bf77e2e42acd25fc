// Genz's six families of test integrands on the unit cube, with their exact integrals.
#pragma once

#include <ferry/random.hpp>

#include <cmath>
#include <complex>
#include <cstddef>
#include <numbers>

namespace ferry::test {

struct Genz {
  enum Family { oscillatory, product_peak, corner_peak, gaussian, continuous, discontinuous, family_count };
  static constexpr const char* names[] = {"oscillatory", "product peak", "corner peak",
                                          "Gaussian",    "continuous",   "discontinuous"};
  static constexpr double difficulties[] = {9, 7.25, 1.85, 7.03, 20.4, 4.3};  // the sum of the scales

  Genz(int family, std::size_t dimensions, std::uint64_t seed) : family(family), dimensions(dimensions) {
    Random random(seed, dimensions * family_count + family);
    double total = 0;
    for (std::size_t k = 0; k < dimensions; ++k) {
      total += scale[k] = 0.05 + random.uniform();
      centre[k] = random.uniform();
    }
    for (double& one : scale) one *= difficulties[family] / total;
  }

  double operator()(const double* x) const {
    double linear = 0, square = 0, distance = 0, product = 1;
    for (std::size_t k = 0; k < dimensions; ++k) {
      const double offset = scale[k] * (x[k] - centre[k]);
      linear += scale[k] * x[k];
      square += offset * offset;
      distance += std::abs(offset);
      product *= 1 + offset * offset;
    }
    switch (family) {
      case oscillatory: return std::cos(2 * std::numbers::pi * centre[0] + linear);
      case product_peak: return 1 / product;
      case corner_peak: return std::pow(1 + linear, -1.0 - dimensions);
      case gaussian: return std::exp(-square);
      case continuous: return std::exp(-distance);
      default: return x[0] > centre[0] || x[1] > centre[1] ? 0 : std::exp(linear);
    }
  }

  double exact() const {
    if (family == corner_peak) return exact_corner_peak();
    std::complex<double> product =
        family == oscillatory ? std::polar(1.0, 2 * std::numbers::pi * centre[0]) : 1;
    for (std::size_t k = 0; k < dimensions; ++k) product *= scaled_factor(k) / scale[k];
    return product.real();
  }

  int family;
  std::size_t dimensions;
  double scale[8] = {};
  double centre[8] = {};

 private:
  std::complex<double> scaled_factor(std::size_t k) const {
    const double below = scale[k] * centre[k];
    const double above = scale[k] - below;
    switch (family) {
      case oscillatory: return {std::sin(scale[k]), 1 - std::cos(scale[k])};
      case product_peak: return std::atan(below) + std::atan(above);
      case gaussian: return (std::erf(below) + std::erf(above)) / (2 * std::numbers::inv_sqrtpi);
      case continuous: return -std::expm1(-below) - std::expm1(-above);
      default: return std::expm1(k < 2 ? below : scale[k]);
    }
  }

  double exact_corner_peak() const {
    long double total = 0;
    for (unsigned corner = 0; corner < 1U << dimensions; ++corner) {
      long double denominator = 1;
      for (std::size_t k = 0; k < dimensions; ++k) denominator += (corner >> k & 1) * scale[k];
      total += (__builtin_parity(corner) ? -1 : 1) / denominator;
    }
    for (std::size_t k = 0; k < dimensions; ++k) total /= (k + 1) * scale[k];
    return static_cast<double>(total);
  }
};

}  // namespace ferry::test
