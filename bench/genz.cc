// How often the reported error bounds the true one on Genz's families, for ferry, libcubature and GSL's
// VEGAS. Prints the table of docs/integrals.md.
#include "../tests/algorithms/genz.hpp"

#include <cubature.h>
#include <ferry/ferry.hpp>
#include <gsl/gsl_monte_vegas.h>

#include <array>
#include <cstdio>

namespace {

using ferry::test::Genz;

constexpr int seeds = 20;
constexpr std::size_t budget = 1 << 21;

struct Estimate {
  double value = 0;
  double error = 0;
};

struct Tally {
  int converged = 0;
  int within = 0;

  void add(const Estimate& estimate, double exact, double tolerance) {
    if (!(estimate.error <= tolerance * std::abs(estimate.value))) return;
    ++converged;
    within += std::abs(estimate.value - exact) <= estimate.error;
  }
};

Estimate by_libcubature(Genz f, const double* from, const double* to, double tolerance) {
  const integrand call = [](unsigned, const double* x, void* genz, unsigned, double* value) {
    *value = (*static_cast<Genz*>(genz))(x);
    return 0;
  };
  Estimate estimate;
  hcubature(1, call, &f, f.dimensions, from, to, budget, 0, tolerance, ERROR_INDIVIDUAL, &estimate.value,
            &estimate.error);
  return estimate;
}

/// Trains the grid briefly and then spends the rest of the budget. Training it further made its errors
/// larger.
Estimate by_vegas(Genz f, double* from, double* to, int seed) {
  gsl_monte_function call{[](double* x, std::size_t, void* genz) { return (*static_cast<Genz*>(genz))(x); },
                          f.dimensions, &f};
  gsl_rng* random = gsl_rng_alloc(gsl_rng_taus2);
  gsl_rng_set(random, seed + 1);
  gsl_monte_vegas_state* state = gsl_monte_vegas_alloc(f.dimensions);
  constexpr std::size_t iterations = 5;  // of each call, by default
  constexpr std::size_t training = 10'000;
  Estimate estimate;
  for (const std::size_t calls : {training, budget / iterations - training}) {
    gsl_monte_vegas_integrate(&call, from, to, f.dimensions, calls, random, state, &estimate.value,
                              &estimate.error);
  }
  estimate.error *= 3;
  gsl_monte_vegas_free(state);
  gsl_rng_free(random);
  return estimate;
}

using Tallies = std::array<Tally, 3>;

void print_tallies(const Tallies& tallies) {
  for (const Tally& tally : tallies) std::printf(" %d of %d |", tally.within, tally.converged);
  std::printf("\n");
}

template <std::size_t Dimensions>
void print_rows(double tolerance, Tallies& all) {
  std::array<double, Dimensions> from{}, to{};
  to.fill(1);
  for (int family = 0; family < Genz::family_count; ++family) {
    Tallies tallies;
    for (int seed = 0; seed < seeds; ++seed) {
      const Genz f(family, Dimensions, seed);
      const auto ours = ferry::integrate(f, from, to,
                                         {.relative_tolerance = tolerance,
                                          .absolute_tolerance = 0,
                                          .max_evaluations = budget,
                                          .seed = seed + 0U});
      tallies[0].add({ours.value, ours.converged ? ours.error : NAN}, f.exact(), tolerance);
      tallies[1].add(by_libcubature(f, from.data(), to.data(), tolerance), f.exact(), tolerance);
      tallies[2].add(by_vegas(f, from.data(), to.data(), seed), f.exact(), tolerance);
    }
    std::printf("| %zu | %g | %s |", Dimensions, tolerance, Genz::names[family]);
    print_tallies(tallies);
    for (std::size_t k = 0; k < all.size(); ++k)
      all[k] = {all[k].converged + tallies[k].converged, all[k].within + tallies[k].within};
  }
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  std::printf(
      "\n| Dimensions | Tolerance | Family | ferry | libcubature | GSL VEGAS |\n|---|---|---|---|---|---|\n");
  Tallies all;
  print_rows<2>(1e-6, all);
  print_rows<5>(1e-3, all);
  print_rows<8>(1e-3, all);
  std::printf("| all | | |");
  print_tallies(all);
  return all[0].within < 0.98 * all[0].converged;
}
