#include "algorithms/line.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace ferry::algorithms {
namespace {

constexpr int most_found_breaks = 16;
constexpr std::size_t closer_look = 16;  // times as many samples, when the first were all zero

class LineIntegrator {
 public:
  LineIntegrator(const Sampler& sampler, const detail::Line& line, Effort effort, const Options& options)
      : sampler_(sampler),
        options_(options),
        budget_(options.max_evaluations != 0 ? options.max_evaluations : effort.budget),
        intervals_(std::clamp<std::size_t>(budget_ / (8 * detail::rule_samples), 1, effort.intervals)),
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
    if (refined.integral.converged && refined.magnitude == 0 && can_start(closer_look * intervals_)) {
      intervals_ *= closer_look;
      refined = attempt(intervals_, false);
    }
    for (int found = 0; found < most_found_breaks && refined.has_suspect && can_start(intervals_); ++found) {
      if (!add_break(locate_singularity(refined.integral.point, refined.suspect_end))) break;
      refined = attempt(intervals_, false);
    }
    Integral<> result = refined.integral;
    // An integrand such as (1 - cos x) / x^2 is all noise near an end, which few samples keep away from.
    if (result.verdict == Verdict::rounding && result.error <= 1e-5 * refined.magnitude && can_start(1)) {
      const Integral<> sparse = attempt(1, true).integral;
      if (sparse.converged && std::abs(sparse.value - result.value) <= result.error) result = sparse;
    }
    result.evaluations = evaluations_;
    return result;
  }

 private:
  bool add_break(double place) {
    if (!(place > ends_.front() && place < ends_.back())) return false;
    const auto next = std::lower_bound(ends_.begin(), ends_.end(), place);
    const auto has_room = [](double low, double high) {
      return std::isinf(low) || std::isinf(high) || detail::can_halve(low, high);
    };
    if (!has_room(next[-1], place) || !has_room(place, *next)) return false;
    ends_.insert(next, place);
    return true;
  }

  bool can_start(std::size_t intervals) const {
    return evaluations_ + (3 * intervals + ends_.size()) * detail::rule_samples <= budget_;
  }

  Refined attempt(std::size_t intervals, bool trusts_ends) {
    const Refined refined =
        refine(sampler_, {ends_, intervals, trusts_ends, budget_ - evaluations_}, options_);
    evaluations_ += refined.integral.evaluations;
    return refined;
  }

  /// Tries every double of an interval that is too narrow to halve.
  double locate_singularity(double from, double to) {
    constexpr std::size_t steps = 2048;
    if (from == to || evaluations_ + 2 * steps > budget_ || !can_start(intervals_ + steps / 64)) return from;
    const auto place = [&](std::size_t k) { return from + (to - from) * (static_cast<double>(k) / steps); };
    std::vector<double> values(steps + 1);
    for (std::size_t k = 0; k <= steps; ++k) values[k] = place(k);
    sampler_.sample(sampler_.integrand, values.data(), values.size());
    evaluations_ += values.size();
    std::size_t peak = 0;
    for (std::size_t k = 1; k <= steps && !std::isnan(values[peak]); ++k) {
      if (!(std::abs(values[k]) <= std::abs(values[peak]))) peak = k;
    }
    return place(peak);
  }

  const Sampler& sampler_;
  const Options& options_;
  std::size_t budget_;
  std::size_t intervals_;
  std::vector<double> ends_;
  std::size_t evaluations_ = 0;
};

}  // namespace

Integral<> integrate_line(const Sampler& sampler, const detail::Line& line, Effort effort,
                          const Options& options) {
  if (std::isnan(line.from) || std::isnan(line.to)) {
    return {NAN, detail::infinity, 0, false, Verdict::bad_limits, NAN};
  }
  if (line.from == line.to) return {.converged = true};
  Integral<> result = LineIntegrator(sampler, line, effort, options).run();
  if (line.from > line.to) result.value = 0 - result.value;
  return result;
}

Integral<> integrate_serially(detail::SampleMany sample, void* integrand, const detail::Line& line,
                              const Options& options) {
  return integrate_line({sample, integrand}, line, {.intervals = 16, .budget = 200'000}, options);
}

}  // namespace ferry::algorithms
