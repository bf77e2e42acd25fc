#include "algorithms/line.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace ferry::algorithms {
namespace {

constexpr int most_found_breaks = 16;
constexpr int closer_doublings = 4;  // of the samples, when the first were all zero
constexpr double closer_finest = 0x1p-70;

std::size_t default_budget(std::size_t intervals) {
  return std::clamp<std::size_t>(4000 * intervals, 200'000, 4'000'000);
}

// What has several callers stays out of line, here and in refinement.cc: a GPU's driver takes about a second
// to compile each copy.
class LineIntegrator {
 public:
  LineIntegrator(const Sampler& sampler, const detail::Line& line, std::size_t intervals,
                 const Options& options)
      : sampler_(sampler),
        options_(options),
        budget_(options.max_evaluations != 0 ? options.max_evaluations : default_budget(intervals)),
        intervals_(std::clamp<std::size_t>(budget_ / (8 * detail::rule_samples), 1, intervals)),
        ends_{std::min(line.from, line.to), std::max(line.from, line.to)} {
    for (std::size_t k = 0; k < line.break_count; ++k) add_break(line.breaks[k]);
    add_break(0);  // a likely place for trouble, and doubles are dense enough there to resolve it
    // A tail starts away from any end, which may be singular.
    const auto step = [](double end) { return std::max(1.0, std::abs(end) * 0x1p-20); };
    if (std::isinf(ends_.front())) add_break(ends_[1] - step(ends_[1]));
    if (std::isinf(ends_.back())) add_break(ends_.end()[-2] + step(ends_.end()[-2]));
  }

  Integral<> run() {
    Refined refined = attempt(intervals_, false);
    for (int tail = 0; tail < 2 && excuse_overflow(refined.integral); ++tail)
      refined = attempt(intervals_, false);
    if (refined.integral.value == 0 && refined.magnitude == 0 && can_start(intervals_)) {
      for (int doubling = 0; doubling < closer_doublings && can_start(2 * intervals_); ++doubling)
        intervals_ *= 2;
      finest_ = closer_finest;
      refined = attempt(intervals_, false);
    }
    for (int found = 0; found < most_found_breaks && refined.has_suspect && can_start(intervals_); ++found) {
      if (!add_break(locate_singularity(refined.integral.point, refined.suspect_end))) break;
      refined = attempt(intervals_, false);
    }
    Integral<> result = refined.integral;
    // Rounding errors that are spread over the range average out, as the root of the number of samples.
    if (result.verdict == Verdict::rounding &&
        result.error <= 8 * detail::tolerance_for(result.value, options_) && can_start(64 * intervals_)) {
      if (const Integral<> dense = attempt(64 * intervals_, false).integral; dense.converged) result = dense;
    }
    // An integrand such as (1 - cos x) / x^2 is all noise near an end, which few samples keep away from.
    const bool is_inexact =
        result.verdict == Verdict::rounding || result.verdict == Verdict::out_of_evaluations;
    if (is_inexact && result.error <= 1e-5 * refined.magnitude && can_start(1)) {
      const double leeway =
          is_near_an_end(result.point) ? 100 : 1;  // noise there is biased, as 1 - cos x is to 0
      const Integral<> sparse = attempt(1, true).integral;
      if (sparse.converged && std::abs(sparse.value - result.value) <= leeway * result.error) result = sparse;
    }
    result.evaluations = evaluations_;
    return result;
  }

 private:
  [[gnu::noinline]] bool add_break(double place) {
    if (!(place > ends_.front() && place < ends_.back())) return false;
    const auto next = std::lower_bound(ends_.begin(), ends_.end(), place);
    const auto has_room = [](double low, double high) {
      return std::isinf(low) || std::isinf(high) || detail::can_halve(low, high);
    };
    if (!has_room(next[-1], place) || !has_room(place, *next)) return false;
    ends_.insert(next, place);
    return true;
  }

  bool is_near_an_end(double place) const {
    const auto next = std::lower_bound(ends_.begin() + 1, ends_.end() - 1, place);
    const double below = place - next[-1], above = *next - place;
    return std::isinf(below + above) ? std::min(below, above) > 1e3
                                     : std::min(below, above) < 1e-3 * (below + above);
  }

  bool can_start(std::size_t intervals) const {
    return evaluations_ + (3 * intervals + ends_.size()) * detail::rule_samples <= budget_;
  }

  [[gnu::noinline]] Refined attempt(std::size_t intervals, bool trusts_ends) {
    const detail::SampleMany sample = [](void* self, double* places, std::size_t count) {
      static_cast<const LineIntegrator*>(self)->sample({places, count});
    };
    const std::size_t left = budget_ - evaluations_;
    const std::size_t kept_back = trusts_ends ? 0 : left / 64;  // for a sparse attempt
    const Refined refined =
        refine({sample, this}, {ends_, intervals, finest_, trusts_ends, left - kept_back}, options_);
    evaluations_ += refined.integral.evaluations;
    return refined;
  }

  [[gnu::noinline]] void sample(std::span<double> places) const {
    const bool has_faded = std::isfinite(faded_below_) || std::isfinite(faded_above_);
    const std::vector<double> kept(places.begin(), has_faded ? places.end() : places.begin());
    sampler_.sample(sampler_.integrand, places.data(), places.size());
    for (std::size_t k = 0; k < kept.size(); ++k) {
      if (std::isnan(places[k]) && (kept[k] < faded_below_ || kept[k] > faded_above_)) places[k] = 0;
    }
  }

  /// The values at `place(k)` for k from 0 to `steps`, or none if no attempt could follow within the budget.
  std::vector<double> scan(const auto& place, std::size_t steps) {
    if (!can_start(intervals_ + steps / 64 + 1)) return {};
    std::vector<double> values(steps + 1);
    for (std::size_t k = 0; k <= steps; ++k) values[k] = place(k);
    sample(values);
    evaluations_ += values.size();
    return values;
  }

  /// Far out on a tail, exp(x) / (1 + exp(x))^2 is infinity over infinity. Such a NaN counts as 0 if the
  /// integrand has faded to nothing before it. Returns whether this failure was one.
  bool excuse_overflow(const Integral<>& failure) {
    constexpr std::size_t steps = 256;
    const double point = failure.point;
    const bool is_above = std::isinf(ends_.back()) && point > ends_.end()[-2];
    const bool is_below = std::isinf(ends_.front()) && point < ends_[1];
    if (failure.verdict != Verdict::not_finite || !(is_above || is_below)) return false;
    const double origin = is_above ? ends_.end()[-2] : ends_[1];
    const auto place = [&](std::size_t k) {
      const double distance = std::pow(1 + std::abs(point - origin), static_cast<double>(k) / steps) - 1;
      return k == steps ? point : origin + (is_above ? distance : -distance);
    };
    const std::vector<double> values = scan(place, steps);
    double largest = 0, latest = 0;  // an overflowing denominator makes zeros too, so those do not count
    std::size_t bad = 0;
    for (; bad < values.size() && std::isfinite(values[bad]); ++bad) {
      if (values[bad] != 0) latest = std::abs(values[bad]);
      largest = std::max(largest, latest);
    }
    if (bad < 2 || bad == values.size() || !std::isnan(values[bad])) return false;
    if (latest > (values[bad - 1] == 0 ? 1e-20 : 1e-100) * largest) return false;
    (is_above ? faded_above_ : faded_below_) = place(bad - 1);
    return true;
  }

  /// Tries every double of an interval that is too narrow to halve, for a pole or a jump.
  double locate_singularity(double from, double to) {
    constexpr std::size_t steps = 2048;
    const auto place = [&](std::size_t k) { return from + (to - from) * (static_cast<double>(k) / steps); };
    const std::vector<double> values = from == to ? std::vector<double>() : scan(place, steps);
    std::size_t found = 0;
    double steepest = 0;
    for (std::size_t k = 1; k < values.size() && std::isfinite(values[found]); ++k) {
      const double step = std::abs(values[k] - values[k - 1]);
      if (step <= steepest) continue;
      steepest = step;
      found = std::abs(values[k]) <= std::abs(values[k - 1]) ? k - 1 : k;
    }
    return place(found);
  }

  const Sampler& sampler_;
  const Options& options_;
  std::size_t budget_;
  std::size_t intervals_;
  std::vector<double> ends_;
  double finest_ = 1;
  double faded_below_ = -detail::infinity;
  double faded_above_ = detail::infinity;
  std::size_t evaluations_ = 0;
};

}  // namespace

Integral<> integrate_line(const Sampler& sampler, const detail::Line& line, std::size_t intervals,
                          const Options& options) {
  if (std::isnan(line.from) || std::isnan(line.to)) {
    return {NAN, detail::infinity, 0, false, Verdict::bad_limits, NAN};
  }
  if (line.from == line.to) return {.converged = true};
  Integral<> result = LineIntegrator(sampler, line, intervals, options).run();
  if (line.from > line.to) result.value = 0 - result.value;
  return result;
}

Integral<> integrate_serially(detail::SampleMany sample, void* integrand, const detail::Line& line,
                              const Options& options) {
  const std::size_t asked = std::min(detail::first_intervals(options), single_intervals);
  return integrate_line({sample, integrand}, line, asked != 0 ? asked : item_intervals, options);
}

}  // namespace ferry::algorithms
