// Integrals whose values are known in closed form. One function computes them all, so one kernel serves.
#pragma once

#include <cmath>
#include <numbers>

namespace ferry::test {

inline constexpr double inf = INFINITY;
inline constexpr double pi = std::numbers::pi;
inline constexpr double root_pi = 1 / std::numbers::inv_sqrtpi;
inline constexpr double divergent = NAN;

enum class Demand {
  converges,
  converges_alone,  // a row of a batch starts with too few samples to see it
  may_refuse,
};

// NAME, DEMAND, INTEGRAND, FROM, TO, VALUE
#define FERRY_KNOWN_INTEGRALS(X)                                                                       \
  X(polynomial, converges, 3 * x * x - 2 * x + 1, -1, 2, 9)                                            \
  X(reversed, converges, exp(-2 * x), inf, 0, -0.5)                                                    \
  X(empty, converges, 1 / x, 0, 0, 0)                                                                  \
  X(zero, may_refuse, 0 * x, 0, 1, 0)                                                                  \
  X(tiny, converges, 1e-200 * exp(x), 0, 1, 1e-200 * expm1(1))                                         \
  X(huge, converges, 1e200 * exp(x), 0, 1, 1e200 * expm1(1))                                           \
  X(far_from_zero, converges, x - 1e4, 1e4, 1e4 + 1, 0.5)                                              \
  X(cancels, converges, (x * x * x * cos(x) + sin(5 * x)), -2, 2, 0)                                   \
  X(whole_periods, converges, sin(50 * x), 0, 2 * pi, 0)                                               \
  X(removable, converges, sin(x) / x, -1, 1, 1.892166140734366)                                        \
  X(noisy_at_end, converges, (1 - cos(x)) / (x * x), 0, 1, 0.946083070367183 + cos(1) - 1)             \
  X(bernoulli, converges, x / (exp(x) - 1), 0, 1, 0.77750463411224828)                                 \
  X(fast_oscillation, converges, cos(1000 * x), 0, 1, sin(1000) / 1000)                                \
  X(oscillation_at_end, converges, cos(1818.25 * x), 0, 1, sin(1818.25) / 1818.25)                     \
  X(bessel, converges, cos(100 * sin(x)), 0, pi, 0.062787400491492573)                                 \
  X(lorentzian, converges, 1e-6 / (1e-12 + (x - 0.3) * (x - 0.3)), 0, 1, atan(7e5) + atan(3e5))        \
  X(far_peak, converges, exp(-4 * (x - 700) * (x - 700)), 0, 1000, root_pi / 2)                        \
  X(peak_on_slope, converges_alone, x + exp(-1e8 * (x - 0.7) * (x - 0.7)), 0, 1, 0.5 + root_pi * 1e-4) \
  X(peak_on_tail, converges_alone, exp(-(x - 5000) * (x - 5000)), -inf, inf, root_pi)                  \
  X(peak_in_wide_range, converges, exp(-x* x), -1e6, 3e6, root_pi)                                     \
  X(decay_in_wide_range, converges, exp(-x), 0, 1e9, 1)                                                \
  X(peak_in_vast_range, converges_alone, exp(-(x - 300) * (x - 300)), 0, 1e9, root_pi)                 \
  X(tail_in_vast_range, converges, 1 / (1 + x * x), 0, 1e300, pi / 2)                                  \
  X(many_octaves, converges, 1 / x, -1e100, -1, -log(1e100))                                           \
  X(peak_in_small_units, converges_alone, exp(-pow(x * 1e11 - 30, 2)), 0, inf, root_pi * 1e-11)        \
  X(overflowing_tails, converges, cosh(x) * exp(-x * x), -inf, inf, root_pi * exp(0.25))               \
  X(overflowing_quotient, converges, exp(x) / pow(1 + exp(x), 2), -inf, inf, 1)                        \
  X(overflowing_power, converges, pow(x, 40) * exp(-x), 0, inf, tgamma(41))                            \
  X(noisy_tail, converges, log(1 + 4 / (x * x)), 0, inf, 2 * pi)                                       \
  X(undefined_tail, may_refuse, exp(-x) * sqrt(50 - x), 0, inf, divergent)                             \
  X(overflowing_slow_tail, may_refuse, exp(x) / (exp(x) * x), 1, inf, divergent)                       \
  X(narrow_box, converges_alone, x > 0.5 && x < 0.5001, 0, 1, 0.5001 - 0.5)                            \
  X(square_root, converges, sqrt(x), 0, 1, 2.0 / 3)                                                    \
  X(logarithm, converges, log(x), 0, 1, -1)                                                            \
  X(strong_power, converges, pow(x, -0.99), 0, 1, 100)                                                 \
  X(power_and_log, converges, log(x) / sqrt(x), 0, 1, -4)                                              \
  X(power_at_upper_end, converges, pow(1 - x, -0.75), 0, 1, 4)                                         \
  X(power_and_log_at_upper_end, may_refuse, log(1 - x) / sqrt(1 - x), 0, 1, -4)                        \
  X(both_ends, converges, 1 / sqrt(1 - x * x), -1, 1, pi)                                              \
  X(logs_at_both_ends, converges, log(x) * log(1 - x), 0, 1, 2 - pi * pi / 6)                          \
  X(root_of_tangent, converges, sqrt(tan(x)), 0, pi / 2, pi / sqrt(2))                                 \
  X(noisy_singularity, converges, 1 / sqrt(exp(x) - 1), 0, inf, pi)                                    \
  X(nearly_singular, converges, 1 / sqrt(x + 1e-14), 0, 1, 2 * sqrt(1 + 1e-14) - 2e-7)                 \
  X(nearly_singular_at_one, may_refuse, 1 / sqrt(1 - x + 1e-12), 0, 1, 2 * sqrt(1 + 1e-12) - 2e-6)     \
  X(cut_off_singularity, converges, x > 1e-9 ? 1 / sqrt(x) : 0, 0, 1, 2 - 2 * sqrt(1e-9))              \
  X(nearly_divergent, converges, 1 / (x + 1e-30), 0, 1, log(1e30))                                     \
  X(creeping, may_refuse, 1 / (x * log(x) * log(x)), 0, 0.5, 1 / log(2))                               \
  X(kink, converges, fabs(x - 1.0 / 3), 0, 1, 5.0 / 18)                                                \
  X(jump_near_end, converges, x < 1e-4 ? 2 : 1, 0, 1, 1.0001)                                          \
  X(staircase, converges, floor(exp(x)), 0, 3, 60 - lgamma(21))                                        \
  X(inner_log, converges, log(fabs(x - 0.3)), 0, 1, 0.3 * log(0.3) + 0.7 * log(0.7) - 1)               \
  X(inner_power, converges, 1 / sqrt(fabs(x - 0.3)), 0, 1, 2 * sqrt(0.3) + 2 * sqrt(0.7))              \
  X(irrational_power, converges, 1 / sqrt(fabs(x * x - 2)), 0, 2, pi / 2 + acosh(sqrt(2)))             \
  X(endless_oscillation, may_refuse, sin(1 / x), 0, 1, 0.50406706190692837)                            \
  X(gaussian, converges, exp(-x* x), -inf, inf, root_pi)                                               \
  X(lower_tail, converges, (x * x * exp(x)), -inf, 1, exp(1))                                          \
  X(slow_tail, converges, pow(x, -1.1), 1, inf, 10)                                                    \
  X(distant_tail, converges, 1 / (x * x), 1e15, inf, 1e-15)                                            \
  X(slow_decay, converges, exp(-x / 1e9), 0, inf, 1e9)                                                 \
  X(log_and_tail, converges, log(x) / (1 + 100 * x * x), 0, inf, -pi * log(10) / 20)                   \
  X(power_and_tail, converges, 1 / ((1 + x) * sqrt(x)), 0, inf, pi)                                    \
  X(oscillating_tail, may_refuse, sin(x) / x, 0, inf, pi / 2)                                          \
  X(reciprocal, may_refuse, 1 / x, 0, 1, divergent)                                                    \
  X(barely_divergent, may_refuse, pow(x, -1.01), 0, 1, divergent)                                      \
  X(odd_pole, may_refuse, 1 / x, -1, 1, divergent)                                                     \
  X(even_pole, may_refuse, 1 / ((x - 0.3) * (x - 0.3)), 0, 1, divergent)                               \
  X(odd_tails, may_refuse, x / (1 + x * x), -inf, inf, divergent)                                      \
  X(creeping_tail, may_refuse, 1 / (x * log(x)), 2, inf, divergent)                                    \
  X(swinging_tail, may_refuse, sin(x), 0, inf, divergent)

enum class Name {
#define X(name, ...) name,
  FERRY_KNOWN_INTEGRALS(X)
#undef X
};

inline double known_integrand(double x, Name name) {
  switch (name) {  // NOLINTBEGIN(bugprone-branch-clone)
#define X(name, demand, integrand, ...) \
  case Name::name: return integrand;
    FERRY_KNOWN_INTEGRALS(X)
#undef X
  }  // NOLINTEND(bugprone-branch-clone)
  return NAN;
}

struct Known {
  Name name;
  const char* text;
  Demand demand;
  double from, to, value;
};

inline const Known known_integrals[] = {
#define X(name, demand, integrand, from, to, value) {Name::name, #name, Demand::demand, from, to, value},
    FERRY_KNOWN_INTEGRALS(X)
#undef X
};

}  // namespace ferry::test
