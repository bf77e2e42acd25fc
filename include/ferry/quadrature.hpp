// The rule that every integral in one dimension rests on.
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
inline double smaller(double first, double second) { return first < second ? first : second; }
inline bool is_finite(double number) { return __builtin_fabs(number) < infinity; }

/// A pair of places, at -distance and distance. Each weight applies to the sum of their values, or if it is
/// odd to the first less the second.
struct Node {
  double distance;
  double weight;
  double even_null[3];  // these give the coefficients of degree 20, 18 and 16, among orthonormal polynomials
  double odd_null[3];   // 19, 17 and 15
  double even_edge;     // these give the mean of the polynomial's values at the edges
  double odd_edge;      // and half their difference
};

inline constexpr int node_count = 21;
inline constexpr int rule_samples = node_count + 2;

/// The centre pairs with itself. tests/algorithms/rule_test.cc has the conditions that define these.
inline constexpr Node nodes[node_count / 2 + 1] = {
    {0.9956571630258081,
     0.011694638867371874,
     {0.011680937405967737, 0.025606328351516373, 0.03285720429803938},
     {-0.020097985153458564, -0.029713227225354077, -0.03532410488627417},
     0.7275376613300383,
     0.7243780838742971},
    {0.9739065285171717,
     0.032558162307964725,
     {-0.03407321493103824, -0.06981919826151066, -0.07532080021235653},
     {0.05734497816451459, 0.0754352556202923, 0.07034957058807728},
     -0.3571016958591158,
     -0.3477836729417463},
    {0.9301574913557082,
     0.054755896574351995,
     {0.054691744460544055, 0.09685503443358315, 0.06433015203568368},
     {-0.08791100925381, -0.08778789021141428, -0.03098884757751948},
     0.2190011744738089,
     0.20370558305251185},
    {0.8650633666889845,
     0.07503967481091996,
     {-0.074324493478794, -0.10261986278781504, -0.002229988070115091},
     {0.11110788512242058, 0.061563518903442, -0.0580525126806807},
     -0.1594210778327901,
     -0.13790933431122007},
    {0.7808177265864169,
     0.0931254545836976,
     {0.0930163486218811, 0.08535906885258567, -0.08077675282201233},
     {-0.12550873530392345, -0.0033450761482115786, 0.1290622572794352},
     0.12863869771721625,
     0.10044337550259409},
    {0.6794095682990244,
     0.10938715880229764,
     {-0.10957067991548991, -0.046370022248495964, 0.1396620909911476},
     {0.12864443895872957, -0.06903295403623375, -0.1196993974997684},
     -0.10985616194553263,
     -0.07463732756240204},
    {0.5627571346686047,
     0.12349197626206584,
     {0.12334729282500854, -0.007483949283926542, -0.13802193398871201},
     {-0.11995424836278823, 0.13048660049571412, 0.023604328558392902},
     0.09744344850694858,
     0.0548369958739981},
    {0.4333953941292472,
     0.13470921731147334,
     {-0.13439985417021655, 0.06598899099145973, 0.07000428961467421},
     {0.10065795222648018, -0.15883650764831678, 0.09923196690008537},
     -0.08932847857735648,
     -0.038714551179999425},
    {0.2943928627014602,
     0.14277593857706009,
     {0.14260866201264125, -0.11819531985012109, 0.035921287629746515},
     {-0.07255012813289904, 0.14240118158645831, -0.16424807949065925},
     0.08428573444858299,
     0.024813118649213425},
    {0.14887433898163122,
     0.14773910490133849,
     {-0.1476119744826185, 0.15413730635745929, -0.13046568067411726},
     {0.03797575680296028, -0.08385651622230872, 0.12301986469866331},
     -0.08148780520922527,
     -0.012131443135587332},
    {0.0,
     0.07472277700145845,
     {0.0746352316521145, -0.0834583765547349, 0.08404013119802185},
     {0.0, 0.0, 0.0},
     0.04028850294742523,
     0.0},
};

/// How far each sample is from the left edge, in half widths.
struct Offsets {
  constexpr Offsets() {
    for (int k = 0; k <= node_count / 2; ++k) {
      of[1 + k] = 1 - nodes[k].distance;
      of[node_count - k] = 1 + nodes[k].distance;
    }
  }

  double of[rule_samples] = {};
};
inline constexpr Offsets offsets;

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
  return low + half * offsets.of[k];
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
  bool has_spike = false;
};

/// Whether one or two inner samples dwarf all others. However small, they may be the foot of a peak.
inline bool is_spike(const double (&values)[rule_samples]) {
  double all = __builtin_fabs(values[0]) + __builtin_fabs(values[1]), pair = 0;
  for (int k = 2; k <= node_count; ++k) {
    all += __builtin_fabs(values[k]);
    pair = larger(__builtin_fabs(values[k - 1]) + __builtin_fabs(values[k]), pair);
  }
  return pair > 0.9999 * (all + __builtin_fabs(values[rule_samples - 1]));
}

/// `sample(k, x)` is the integrand at x, which is the place of sample k.
template <class Sample>
Estimate apply_rule(double low, double high, Axis axis, Sample&& sample) {
  // Sampling comes first, since a call of a mathematical function would push all the sums out of registers.
  double values[rule_samples];
  for (int k = 0; k < rule_samples; ++k) {
    const double t = place_of(k, low, high);
    values[k] = axis.weigh(sample(k, axis.x(t)), t);
  }
  double sum = 0, magnitude = 0, variation = 0, even_edge = 0, odd_edge = 0;
  double even_null[3] = {}, odd_null[3] = {};
  for (int k = 0; k <= node_count / 2; ++k) {
    const Node& node = nodes[k];
    const double left = values[1 + k], right = values[node_count - k];
    const double even = left + right, odd = left - right;
    sum += node.weight * even;
    magnitude += node.weight * (__builtin_fabs(left) + __builtin_fabs(right));
    if (k > 0)
      variation += __builtin_fabs(left - values[k]) + __builtin_fabs(right - values[node_count + 1 - k]);
    for (int degree = 0; degree < 3; ++degree) {
      even_null[degree] += node.even_null[degree] * even;
      odd_null[degree] += node.odd_null[degree] * odd;
    }
    even_edge += node.even_edge * even;
    odd_edge += node.odd_edge * odd;
  }
  const double half = 0.5 * high - 0.5 * low;
  Estimate estimate{half * sum, half * magnitude, 0, 0, 0, 0};

  // Both the integrand's values and the places of the samples are rounded.
  const double far = larger(__builtin_fabs(low), __builtin_fabs(high));
  const double reach = axis.is_tail ? far + __builtin_fabs(axis.origin) * far * far : far;
  const double rounding = epsilon * (100 * estimate.magnitude + 4 * reach * variation);
  const auto size_of = [&](int degree) {
    return half * larger(__builtin_fabs(even_null[degree]), __builtin_fabs(odd_null[degree]));
  };
  const double highest = size_of(0), middle = size_of(1), lowest = size_of(2);
  if (highest <= rounding && highest <= 1e-6 * estimate.magnitude) {
    estimate.noise = highest;
  } else {
    // The rule is exact up to degree 31, so coefficients that fall fast leave a smaller error. Little is made
    // of that, as a faint kink may lie beneath them.
    const double ratio = highest < middle && middle < lowest ? larger(highest / middle, middle / lowest) : 1;
    const double decay = ratio < 0.2 ? 5 * ratio : 1;
    estimate.error = 32 * larger(highest, ratio * middle) * decay * decay;
    if (estimate.error > estimate.magnitude) estimate.has_spike = is_spike(values);
  }

  // The polynomial is itself wrong at the edges, by about its highest coefficient.
  const auto hidden = [&](double mismatch) {
    const double excess = half * __builtin_fabs(mismatch) - 2 * (highest + rounding);
    return is_finite(excess) ? offsets.of[1] * larger(excess, 0) : 0;
  };
  estimate.left_error = hidden(even_edge + odd_edge - values[0]);
  estimate.right_error = hidden(even_edge - odd_edge - values[rule_samples - 1]);
  return estimate;
}

inline double tolerance_for(double value, const Options& options) {
  return larger(options.absolute_tolerance, options.relative_tolerance * __builtin_fabs(value));
}

static_assert(Options().absolute_tolerance == default_absolute_tolerance);

/// With no absolute tolerance from the user, nothing says that an integral is meant to be 0.
inline bool accepts_zero(const Options& options) {
  return options.absolute_tolerance > 0 && options.absolute_tolerance != default_absolute_tolerance;
}

/// An error above this share of the magnitude may be the foot of a peak, however small both are.
inline constexpr double resolved_share = 1e-3;

}  // namespace ferry::detail
