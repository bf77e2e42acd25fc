// The rule that every integral in one dimension rests on, and the first, quick attempt of an item.
//
// The rule is Gauss-Kronrod's with 21 points. QUADPACK's error estimate for it has two blind spots. The
// difference from the Gauss rule can vanish by chance, so here the six highest coefficients of the
// interpolating polynomial are used. And a jump or kink between an edge and the outermost point is unseen,
// so here two more samples, just inside the edges, are compared with that polynomial.
#pragma once

#include <cstddef>
#include <limits>

#include "ferry/integral.hpp"
#include "ferry/options.hpp"

namespace ferry::detail {

inline constexpr double epsilon = std::numeric_limits<double>::epsilon();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline double larger(double first, double second) { return first > second ? first : second; }
inline bool is_finite(double number) { return __builtin_fabs(number) < infinity; }

struct Node {
  double place;  // between -1 and 1
  double weight;
  double null[6];  // weights that give the coefficients of degree 20 down to 15
  double left;     // weights that give the polynomial's values at the edges
  double right;
};

inline constexpr int node_count = 21;
inline constexpr int rule_samples = node_count + 2;

/// From scripts/kronrod_table.py, between the samples at the edges.
inline constexpr Node nodes[rule_samples] = {
    {-1, 0, {}, 0, 0},
    {-0.9956571630258081,
     0.011694638867371874,
     {0.011680937405967737, -0.020097985153458564, 0.025606328351516373, -0.029713227225354077,
      0.03285720429803938, -0.03532410488627417},
     1.4519157452043354,
     0.003159577455741209},
    {-0.9739065285171717,
     0.032558162307964725,
     {-0.03407321493103824, 0.05734497816451459, -0.06981919826151066, 0.0754352556202923,
      -0.07532080021235653, 0.07034957058807728},
     -0.704885368800862,
     -0.009318022917369455},
    {-0.9301574913557082,
     0.054755896574351995,
     {0.054691744460544055, -0.08791100925381, 0.09685503443358315, -0.08778789021141428, 0.06433015203568368,
      -0.03098884757751948},
     0.42270675752632075,
     0.015295591421297048},
    {-0.8650633666889845,
     0.07503967481091996,
     {-0.074324493478794, 0.11110788512242058, -0.10261986278781504, 0.061563518903442, -0.002229988070115091,
      -0.0580525126806807},
     -0.2973304121440102,
     -0.02151174352157006},
    {-0.7808177265864169,
     0.0931254545836976,
     {0.0930163486218811, -0.12550873530392345, 0.08535906885258567, -0.0033450761482115786,
      -0.08077675282201233, 0.1290622572794352},
     0.22908207321981036,
     0.028195322214622166},
    {-0.6794095682990244,
     0.10938715880229764,
     {-0.10957067991548991, 0.12864443895872957, -0.046370022248495964, -0.06903295403623375,
      0.1396620909911476, -0.1196993974997684},
     -0.18449348950793468,
     -0.035218834383130594},
    {-0.5627571346686047,
     0.12349197626206584,
     {0.12334729282500854, -0.11995424836278823, -0.007483949283926542, 0.13048660049571412,
      -0.13802193398871201, 0.023604328558392902},
     0.15228044438094668,
     0.04260645263295047},
    {-0.4333953941292472,
     0.13470921731147334,
     {-0.13439985417021655, 0.10065795222648018, 0.06598899099145973, -0.15883650764831678,
      0.07000428961467421, 0.09923196690008537},
     -0.1280430297573559,
     -0.05061392739735705},
    {-0.2943928627014602,
     0.14277593857706009,
     {0.14260866201264125, -0.07255012813289904, -0.11819531985012109, 0.14240118158645831,
      0.035921287629746515, -0.16424807949065925},
     0.10909885309779642,
     0.05947261579936957},
    {-0.14887433898163122,
     0.14773910490133849,
     {-0.1476119744826185, 0.03797575680296028, 0.15413730635745929, -0.08385651622230872,
      -0.13046568067411726, 0.12301986469866331},
     -0.0936192483448126,
     -0.06935636207363793},
    {0.0,
     0.1494455540029169,
     {0.149270463304229, 0.0, -0.1669167531094698, 0.0, 0.1680802623960437, 0.0},
     0.08057700589485046,
     0.08057700589485046},
    {0.14887433898163122,
     0.14773910490133849,
     {-0.1476119744826185, -0.03797575680296028, 0.15413730635745929, 0.08385651622230872,
      -0.13046568067411726, -0.12301986469866331},
     -0.06935636207363793,
     -0.0936192483448126},
    {0.2943928627014602,
     0.14277593857706009,
     {0.14260866201264125, 0.07255012813289904, -0.11819531985012109, -0.14240118158645831,
      0.035921287629746515, 0.16424807949065925},
     0.05947261579936957,
     0.10909885309779642},
    {0.4333953941292472,
     0.13470921731147334,
     {-0.13439985417021655, -0.10065795222648018, 0.06598899099145973, 0.15883650764831678,
      0.07000428961467421, -0.09923196690008537},
     -0.05061392739735705,
     -0.1280430297573559},
    {0.5627571346686047,
     0.12349197626206584,
     {0.12334729282500854, 0.11995424836278823, -0.007483949283926542, -0.13048660049571412,
      -0.13802193398871201, -0.023604328558392902},
     0.04260645263295047,
     0.15228044438094668},
    {0.6794095682990244,
     0.10938715880229764,
     {-0.10957067991548991, -0.12864443895872957, -0.046370022248495964, 0.06903295403623375,
      0.1396620909911476, 0.1196993974997684},
     -0.035218834383130594,
     -0.18449348950793468},
    {0.7808177265864169,
     0.0931254545836976,
     {0.0930163486218811, 0.12550873530392345, 0.08535906885258567, 0.0033450761482115786,
      -0.08077675282201233, -0.1290622572794352},
     0.028195322214622166,
     0.22908207321981036},
    {0.8650633666889845,
     0.07503967481091996,
     {-0.074324493478794, -0.11110788512242058, -0.10261986278781504, -0.061563518903442,
      -0.002229988070115091, 0.0580525126806807},
     -0.02151174352157006,
     -0.2973304121440102},
    {0.9301574913557082,
     0.054755896574351995,
     {0.054691744460544055, 0.08791100925381, 0.09685503443358315, 0.08778789021141428, 0.06433015203568368,
      0.03098884757751948},
     0.015295591421297048,
     0.42270675752632075},
    {0.9739065285171717,
     0.032558162307964725,
     {-0.03407321493103824, -0.05734497816451459, -0.06981919826151066, -0.0754352556202923,
      -0.07532080021235653, -0.07034957058807728},
     -0.009318022917369455,
     -0.704885368800862},
    {0.9956571630258081,
     0.011694638867371874,
     {0.011680937405967737, 0.020097985153458564, 0.025606328351516373, 0.029713227225354077,
      0.03285720429803938, 0.03532410488627417},
     0.003159577455741209,
     1.4519157452043354},
    {1, 0, {}, 0, 0},
};

/// The variable t of a rule is x itself, or on an infinite tail runs from ±1 at the origin to 0 at ±infinity.
struct Axis {
  bool is_tail = false;
  double origin = 0;

  double x(double t) const { return is_tail ? origin + (1 - __builtin_fabs(t)) / t : t; }
  double weigh(double value, double t) const { return is_tail ? value / t / t : value; }
};

/// Where sample k of an interval lies. It is never at an edge, where the integrand may be singular.
inline double place_of(int k, double low, double high) {
  const double half = 0.5 * high - 0.5 * low;
  if (k == 0) return low + larger(half * 0x1p-44, epsilon * __builtin_fabs(low));
  if (k == rule_samples - 1) return high - larger(half * 0x1p-44, epsilon * __builtin_fabs(high));
  // From an edge, since a rounded centre would shift all samples the same way.
  return low + half * (1 + nodes[k].place);
}

/// In narrower intervals, samples would fall on the edges.
inline bool can_halve(double low, double high) {
  return high - low > larger(1024 * epsilon * larger(__builtin_fabs(low), __builtin_fabs(high)), 1e-290);
}

struct Estimate {
  double value;
  double magnitude;   // the integral of the absolute value
  double error;       // what halving can reduce
  double noise;       // the standard deviation of what it cannot
  double left_error;  // what may hide at the edges
  double right_error;
};

/// `sample(k, x)` is the integrand at x, which is the place of sample k.
template <class Sample>
Estimate apply_rule(double low, double high, Axis axis, Sample&& sample) {
  double sum = 0, magnitude = 0, variation = 0, previous = 0;
  double null[6] = {};
  double left = 0, right = 0;
  for (int k = 0; k < rule_samples; ++k) {
    const double t = place_of(k, low, high);
    const double value = axis.weigh(sample(k, axis.x(t)), t);
    const Node& node = nodes[k];
    if (k == 0) {
      left = -value;
    } else if (k == rule_samples - 1) {
      right -= value;
    } else {
      sum += node.weight * value;
      magnitude += node.weight * __builtin_fabs(value);
      if (k > 1) variation += __builtin_fabs(value - previous);
      previous = value;
      null[0] += node.null[0] * value;
      null[1] += node.null[1] * value;
      null[2] += node.null[2] * value;
      null[3] += node.null[3] * value;
      null[4] += node.null[4] * value;
      null[5] += node.null[5] * value;
      left += node.left * value;
      right += node.right * value;
    }
  }
  const double half = 0.5 * high - 0.5 * low;
  Estimate estimate{half * sum, half * magnitude, 0, 0, 0, 0};

  // Both the integrand's values and the places of the samples are rounded.
  const double far = larger(__builtin_fabs(low), __builtin_fabs(high));
  const double reach = axis.is_tail ? far + __builtin_fabs(axis.origin) * far * far : far;
  const double rounding = epsilon * (100 * estimate.magnitude + 4 * reach * variation);
  const auto size_of = [half](double even, double odd) {
    return half * larger(__builtin_fabs(even), __builtin_fabs(odd));
  };
  const double highest = size_of(null[0], null[1]);
  const double middle = size_of(null[2], null[3]);
  const double lowest = size_of(null[4], null[5]);
  if (highest <= rounding && highest <= 1e-6 * estimate.magnitude) {
    estimate.noise = highest;
  } else {
    // The rule is exact up to degree 31, so coefficients that fall fast leave a smaller error. Little is made
    // of that, as a faint kink may lie beneath them.
    const double ratio = highest < middle && middle < lowest ? larger(highest / middle, middle / lowest) : 1;
    const double decay = ratio < 0.2 ? 5 * ratio : 1;
    estimate.error = 32 * larger(highest, ratio * middle) * decay * decay;
  }

  // The polynomial is itself wrong at the edges, by about its highest coefficient.
  const auto hidden = [&](double mismatch) {
    const double excess = half * __builtin_fabs(mismatch) - 2 * (highest + rounding);
    return is_finite(excess) ? (1 + nodes[1].place) * larger(excess, 0) : 0;
  };
  estimate.left_error = hidden(left);
  estimate.right_error = hidden(right);
  return estimate;
}

inline double tolerance_for(double value, const Options& options) {
  return larger(options.absolute_tolerance, options.relative_tolerance * __builtin_fabs(value));
}

/// An error above this share of the magnitude may be the foot of a peak, however small both are.
inline constexpr double resolved_share = 1e-3;

/// Halves the worst interval until the tolerance is met. It allocates nothing, and is plain enough to run in
/// SIMD lanes. It gives up on anything hard, and then only `evaluations` has a meaning.
template <class Integrand>
Integral<> integrate_quickly(Integrand&& integrand, double from, double to, const Options& options) {
  constexpr std::size_t capacity = 40;
  double lows[capacity], highs[capacity], values[capacity], errors[capacity], magnitudes[capacity];
  Integral<> result;
  const double first = from < to ? from : to;
  const double last = from < to ? to : from;
  if (!(first < last)) return result;
  const Axis axis{!is_finite(first) || !is_finite(last), is_finite(first)  ? first
                                                         : is_finite(last) ? last
                                                                           : 0};

  // The interval from `low` to `high` is next, and goes in `slot`. Its right neighbour may wait, up to `end`.
  double low = !axis.is_tail ? first : is_finite(first) ? 0 : -1;
  double end = !axis.is_tail ? last : is_finite(last) ? 0 : 1;
  double high = axis.is_tail && low < 0 ? 0 : end;
  const std::size_t budget = options.max_evaluations - 1;  // 0 wraps round to no limit
  for (std::size_t count = 1, slot = 0; result.evaluations + rule_samples - 1 <= budget;) {
    const Estimate estimate = apply_rule(low, high, axis, [&](int /*k*/, double x) { return integrand(x); });
    result.evaluations += rule_samples;
    lows[slot] = low;
    highs[slot] = high;
    values[slot] = estimate.value;
    magnitudes[slot] = estimate.magnitude;
    errors[slot] = estimate.error + estimate.left_error + estimate.right_error + 3 * estimate.noise;
    if (high < end) {
      low = high;
      high = end;
      slot = count++;
      continue;
    }
    double value = 0, error = 0, magnitude = 0, worst = -1;
    for (std::size_t k = 0; k < count; ++k) {
      value += values[k];
      error += errors[k];
      magnitude += magnitudes[k];
      slot = errors[k] > worst ? k : slot;
      worst = larger(errors[k], worst);
    }
    result.value = from < to ? value : -value;
    result.error = error + 2 * epsilon * magnitude;
    result.converged = result.error <= tolerance_for(value, options) && error < resolved_share * magnitude;
    low = lows[slot];
    end = highs[slot];
    if (result.converged || count == capacity || !(error > 0 && error < infinity) || !can_halve(low, end))
      break;
    high = 0.5 * low + 0.5 * end;
  }
  return result;
}

}  // namespace ferry::detail
