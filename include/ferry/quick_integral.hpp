// An item's first, quick attempt at an integral in one dimension.
#pragma once

#include <cstddef>

#include "ferry/quadrature.hpp"

namespace ferry::detail {

/// The fewest intervals that an item starts with, across a finite range or on each tail.
inline std::size_t least_intervals(double from, double to) {
  return is_finite(from) && is_finite(to) ? 2 : 16;
}

/// Lays out the first intervals, from left to right, in the variable of `axis`.
struct FirstLook {
  FirstLook(double first, double last, double intervals)
      : axis{!is_finite(first) || !is_finite(last), is_finite(first)  ? first
                                                    : is_finite(last) ? last
                                                                      : 0},
        start(!axis.is_tail      ? first
              : is_finite(first) ? 0
                                 : -1),
        end(!axis.is_tail     ? last
            : is_finite(last) ? 0
                              : 1),
        width(axis.is_tail ? 0x1p-10 / intervals : last / intervals - first / intervals),
        growth((width > 0x1p60 ? 256 : 14) / intervals) {}

  /// A wide range often stands for an infinite one, so intervals grow with their distance from zero.
  double after(double low) const {
    const double in_proportion = low < 0 ? -low * (growth / (1 + growth)) : low * growth;
    if (axis.is_tail) return low == 0 ? width : low < 0 && low > -width ? 0 : smaller(low + in_proportion, 1);
    const double step = smaller(width, larger(in_proportion, 2 * growth));
    return end - low > 1.25 * step && can_halve(low, low + step) ? low + step : end;
  }

  Axis axis;
  double start;
  double end;
  double width;   // of the widest interval, or on a tail of the one that reaches infinity
  double growth;  // the share by which an interval is wider than the last
};

/// Cuts up the worst interval until the tolerance is met. It allocates nothing, and is plain enough to run in
/// SIMD lanes. It gives up on anything hard, and then only `evaluations` has a meaning.
template <class Integrand>
Integral<> integrate_quickly(Integrand&& integrand, double from, double to, std::size_t intervals,
                             const Options& options) {
  constexpr std::size_t capacity = 40;
  constexpr double must_be_cut = 1e300;  // as an error
  double lows[capacity], highs[capacity], values[capacity], errors[capacity], magnitudes[capacity];
  Integral<> result;
  const double first = from < to ? from : to;
  const double last = from < to ? to : from;
  if (!(first < last)) return result;
  const std::size_t budget = options.max_evaluations - 1;  // 0 wraps round to no limit
  const std::size_t affordable = budget / 256 + 2;
  const FirstLook look(first, last, static_cast<double>(intervals < affordable ? intervals : affordable));
  // A tail that starts far off would pass zero in long strides.
  if (look.axis.is_tail && first < -16 && last > 16 && look.axis.origin != 0) return result;

  // Of the intervals that had to make room. They are the best, and are cut no further.
  double settled_value = 0, settled_error = 0, settled_magnitude = 0;
  // A feature this much narrower than the range may have a twin, so then no interval stays wide.
  double narrow = look.axis.is_tail ? 0 : last / 100 - first / 100, widest = infinity;
  // What lies from `low` to `end` is next, in equal pieces, or with none as the first look has it.
  double low = look.start, end = look.end, pieces = 0, cuts_left = capacity;
  for (std::size_t count = 1, slot = 0; result.evaluations + rule_samples - 1 <= budget;) {
    const double high = pieces == 0   ? look.after(low)
                        : pieces == 1 ? end
                                      : low + (end / pieces - low / pieces);
    const Estimate estimate =
        apply_rule(low, high, look.axis, [&](int /*k*/, double x) { return integrand(x); });
    result.evaluations += rule_samples;
    lows[slot] = low;
    highs[slot] = high;
    values[slot] = estimate.value;
    magnitudes[slot] = estimate.magnitude;
    errors[slot] = estimate.has_spike
                       ? must_be_cut
                       : estimate.error + estimate.left_error + estimate.right_error + 3 * estimate.noise;
    if (high < end) {
      low = high;
      pieces = larger(pieces - 1, 0);
      if (count < capacity) {
        slot = count++;
        continue;
      }
      double best = infinity;
      for (std::size_t k = 0; k < capacity; ++k) {
        slot = errors[k] < best ? k : slot;
        best = smaller(errors[k], best);
      }
      settled_value += values[slot];
      settled_magnitude += magnitudes[slot];
      settled_error += errors[slot] + epsilon / 8 * __builtin_fabs(settled_value);
      continue;
    }
    double value = settled_value, error = settled_error, magnitude = settled_magnitude, worst = -1;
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
    if (result.converged || --cuts_left == 0 || !(error > 0 && error < infinity) || !can_halve(low, end))
      break;
    // Halves of an interval that is far from resolved would only be halved again.
    pieces = cuts_left > capacity - 5 && worst > 0.05 * magnitudes[slot] ? 4 : 2;
    pieces = larger(__builtin_ceil((end - low) / widest), pieces);
    if (end - low < pieces * narrow) {
      widest = 3.2 * narrow;
      narrow = 0;
      for (std::size_t k = 0; k < count; ++k)
        errors[k] = highs[k] - lows[k] > widest ? must_be_cut : errors[k];
    }
  }
  return result;
}

}  // namespace ferry::detail
