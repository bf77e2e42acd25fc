#include "algorithms/refinement.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "algorithms/end_series.hpp"
#include "algorithms/spikes.hpp"
#include "ferry/reduce.hpp"

namespace ferry::algorithms {
namespace {

using detail::Axis;
using detail::Estimate;
using detail::rule_samples;

constexpr double tail_octaves = 20;  // the first intervals of a tail are spread evenly over these
constexpr int first_series_depth = 2;
constexpr int series_spacing = 10;  // halvings of an end before its series is tried again
constexpr int last_series_depth = 42;
constexpr int most_climbs = 64;

struct Interval {
  double low;
  double high;
  Axis axis;
  bool at_low_end;  // of its segment
  bool at_high_end;
  int depth = 0;
  bool is_final = false;
  bool grows = false;
  double cut = NAN;  // where to divide it, if not in the middle
  Estimate estimate{};

  bool at_end() const { return at_low_end || at_high_end; }
  double error() const { return estimate.error + estimate.left_error + estimate.right_error; }
  double place() const { return axis.x(at_low_end ? low : at_high_end ? high : 0.5 * low + 0.5 * high); }
};

struct Totals {
  double value = 0;
  double magnitude = 0;
  double open_error = 0;   // of intervals that can be halved
  double fixed_error = 0;  // all the rest
  double largest_open = 0;
  const Interval* worst = nullptr;

  double error() const { return open_error + fixed_error; }
};

class Refinement {
 public:
  Refinement(const Sampler& sampler, const Attempt& attempt, const Options& options)
      : sampler_(sampler), attempt_(attempt), options_(options) {}

  Refined run() {
    lay_out();
    while (true) {
      if (const std::optional<Refined> failure = take_pending()) return *failure;
      const Totals totals = add_up();
      const double tolerance = detail::tolerance_for(totals.value, options_);
      const double goal = std::min(tolerance, detail::resolved_share * totals.magnitude);
      if (totals.error() <= goal && totals.error() < detail::infinity)
        return finish(totals, Verdict::converged);
      if ((totals.fixed_error >= goal && totals.open_error <= totals.fixed_error) || has_stalled(totals)) {
        return finish(totals, Verdict::rounding);
      }
      if (!can_afford(2)) return finish(totals, Verdict::out_of_evaluations);
      const double fair_share = (goal - totals.fixed_error) / static_cast<double>(2 * intervals_.size());
      halve_above(std::min(std::max(fair_share, totals.largest_open / 64), totals.largest_open), tolerance);
    }
  }

 private:
  [[gnu::noinline]] void lay_out() {
    const std::span<const double> ends = attempt_.ends;
    const double first = ends[std::isinf(ends.front()) ? 1 : 0];
    const double last = ends[ends.size() - (std::isinf(ends.back()) ? 2 : 1)];
    const auto wanted = static_cast<double>(attempt_.intervals);
    const double octaves = std::log2(std::max(-first, last)) - std::log2(attempt_.finest);
    const double growth = std::exp2(std::max(octaves, tail_octaves) / wanted) - 1;
    for (std::size_t k = 1; k < ends.size(); ++k) {
      if (std::isinf(ends[k - 1])) {
        add_tail(ends[k], -1);
      } else if (std::isinf(ends[k])) {
        add_tail(ends[k - 1], 1);
      } else {
        const double share = (0.5 * ends[k] - 0.5 * ends[k - 1]) / (0.5 * last - 0.5 * first);
        add_segment(ends[k - 1], ends[k], std::max(1.0, std::ceil(wanted * share)), growth);
      }
    }
  }

  /// Lays out about `count` equal intervals. But a wide range often stands for an infinite one, so near zero
  /// they start narrow, and each is wider than the last by the share `growth`.
  void add_segment(double low, double high, double count, double growth) {
    const bool rises = high > 0;
    const double near = rises ? low : -high, far = rises ? high : -low;
    while (count > 1 && !detail::can_halve(far - (far - near) / count, far)) count = std::floor(count / 2);
    const double width = (far - near) / count;
    const auto add = [&](double from, double to) {
      enqueue(rises ? Interval{from, to, {}, from == near, to == far}
                    : Interval{-to, -from, {}, to == far, from == near});
      return to;
    };
    double start = near;
    for (double step = 0; (step = (start + attempt_.finest) * growth) < std::min(width, (far - start) / 2);) {
      start = add(start, start + step);
    }
    for (auto left = std::lround(std::max(1.0, (far - start) / width)); left > 0; --left) {
      start = add(start, left == 1 ? far : start + (far - start) / static_cast<double>(left));
    }
  }

  [[gnu::noinline]] void add_tail(double origin, double direction) {
    const std::size_t count = attempt_.intervals;
    const double factor = std::exp2(-std::min(1.0, tail_octaves / static_cast<double>(count)));
    double near = 1;
    for (std::size_t k = 0; k < count; ++k) {
      const double far = k + 1 == count ? 0 : near * factor;
      enqueue(direction > 0 ? Interval{far, near, {true, origin}, far == 0, k == 0}
                            : Interval{-near, -far, {true, origin}, k == 0, far == 0});
      near = far;
    }
  }

  [[gnu::noinline]] void enqueue(const Interval& interval) { pending_.push_back(interval); }

  bool can_afford(std::size_t intervals) const {
    return evaluations_ + (pending_.size() + intervals) * rule_samples <= attempt_.budget;
  }

  [[gnu::noinline]] void estimate(std::span<Interval> intervals) {
    samples_.resize(intervals.size() * rule_samples);
    double* sample = samples_.data();
    for (const Interval& interval : intervals) {
      for (int k = 0; k < rule_samples; ++k) *sample++ = place_of(interval, k);
    }
    sampler_.sample(sampler_.integrand, samples_.data(), samples_.size());
    evaluations_ += samples_.size();
    sample = samples_.data();
    for (Interval& interval : intervals) {
      interval.estimate = detail::apply_rule(interval.low, interval.high, interval.axis,
                                             [&](int, double) { return *sample++; });
      if (attempt_.trusts_ends && interval.at_low_end) interval.estimate.left_error = 0;
      if (attempt_.trusts_ends && interval.at_high_end) interval.estimate.right_error = 0;
      interval.is_final = !detail::can_halve(interval.low, interval.high);
    }
  }

  static double place_of(const Interval& interval, int k) {
    return interval.axis.x(detail::place_of(k, interval.low, interval.high));
  }

  std::optional<Refined> take_pending() {
    estimate(pending_);
    for (std::size_t index = 0; index < pending_.size(); ++index) {
      if (!std::isfinite(pending_[index].estimate.magnitude)) return explain_non_finite(index);
      keep_sight_of_outlier(pending_[index], std::span(samples_).subspan(index * rule_samples, rule_samples));
      intervals_.push_back(pending_[index]);
    }
    pending_.clear();
    return std::nullopt;
  }

  /// Halves have new samples, which could all miss what a single one has seen. A cut there keeps it in sight
  /// of the samples at the edges.
  [[gnu::noinline]] void keep_sight_of_outlier(Interval& interval, std::span<const double> samples) {
    Estimate& estimate = interval.estimate;
    if (estimate.error == 0 || interval.is_final) return;
    const Stretch stretch{interval.low, interval.high, interval.axis};
    double place = NAN;
    if (estimate.has_spike && climbs_ < most_climbs && can_afford(most_climb_samples / rule_samples + 1)) {
      ++climbs_;
      const Summit summit = climb_spike(sampler_, stretch, samples);
      evaluations_ += summit.evaluations;
      estimate.error = std::max(estimate.error, summit.height * (interval.high - interval.low));
      place = summit.place;
    } else {
      place = find_outlier(stretch, samples);
    }
    if (detail::can_halve(interval.low, place) && detail::can_halve(place, interval.high))
      interval.cut = place;
  }

  Refined explain_non_finite(std::size_t index) const {
    const Interval& interval = pending_[index];
    Refined failure{{NAN, detail::infinity, evaluations_, false, Verdict::divergent, interval.place()}};
    if (interval.grows) return failure;
    int bad_samples = 0;
    for (int k = detail::node_count; k >= 1; --k) {
      if (std::isfinite(samples_[index * rule_samples + k])) continue;
      failure.integral.verdict = Verdict::not_finite;
      failure.integral.point = failure.suspect_end = place_of(interval, k);
      ++bad_samples;
    }
    failure.has_suspect = bad_samples == 1;
    return failure;
  }

  Totals add_up() const {
    Totals totals;
    detail::CompensatedSum<double> value;
    for (const Interval& interval : intervals_) {
      value.add(interval.estimate.value);
      totals.magnitude += interval.estimate.magnitude;
      (interval.is_final ? totals.fixed_error : totals.open_error) += interval.error();
      if (!interval.is_final) totals.largest_open = std::max(totals.largest_open, interval.error());
      if (totals.worst == nullptr || interval.error() > totals.worst->error()) totals.worst = &interval;
    }
    totals.value = value.total();
    if (totals.magnitude == 0) return totals;
    double variance = 0;  // relative, so that it neither overflows nor underflows
    for (const Interval& interval : intervals_) {
      const double noise = interval.estimate.noise / totals.magnitude;
      variance += noise * noise;
    }
    totals.fixed_error += (3 * std::sqrt(variance) + 2 * detail::epsilon) * totals.magnitude;
    return totals;
  }

  /// A small error that many more intervals have not halved is the integrand's own noise.
  bool has_stalled(const Totals& totals) {
    if (totals.error() < 0.5 * error_at_progress_ || totals.error() > 1e-5 * totals.magnitude) {
      error_at_progress_ = totals.error();
      intervals_at_progress_ = intervals_.size();
    }
    return intervals_.size() > 16 * intervals_at_progress_;
  }

  [[gnu::noinline]] void halve_above(double threshold, double tolerance) {
    std::size_t kept = 0;
    for (Interval& interval : intervals_) {
      const bool chosen = !interval.is_final && interval.error() >= threshold;
      if (chosen && interval.at_end() && std::isnan(interval.cut)) try_series(interval, tolerance);
      if (!chosen || interval.is_final || !can_afford(2)) {
        intervals_[kept++] = interval;
        continue;
      }
      interval.depth += std::isnan(interval.cut) ? 1 : 0;
      Interval upper = interval;
      interval.high = upper.low =
          std::isnan(interval.cut) ? 0.5 * interval.low + 0.5 * interval.high : interval.cut;
      interval.cut = upper.cut = NAN;
      interval.at_high_end = upper.at_low_end = false;
      for (Interval* half : {&interval, &upper}) {
        half->grows = half->grows && half->at_end();
        enqueue(*half);
      }
    }
    intervals_.erase(intervals_.begin() + static_cast<std::ptrdiff_t>(kept), intervals_.end());
  }

  void try_series(Interval& interval, double tolerance) {
    if (interval.depth % series_spacing != first_series_depth || interval.depth > last_series_depth ||
        !can_afford(most_end_pieces)) {
      return;
    }
    std::vector<Interval> pieces;
    for (Interval rest = interval;
         pieces.size() < most_end_pieces && detail::can_halve(rest.low, rest.high);) {
      Interval piece{rest.low, rest.high, rest.axis, false, false};
      const double middle = 0.5 * rest.low + 0.5 * rest.high;
      (interval.at_low_end ? piece.low : piece.high) = (interval.at_low_end ? rest.high : rest.low) = middle;
      pieces.push_back(piece);
    }
    estimate(pieces);
    Estimate terms[most_end_pieces];
    for (std::size_t k = 0; k < pieces.size(); ++k) {
      // A piece's edges are rounded, and so is the end, which may stand for a place such as pi / 2.
      const Interval& piece = pieces[k];
      terms[k] = piece.estimate;
      terms[k].noise += detail::epsilon * std::abs(piece.low / (piece.high - piece.low)) * terms[k].magnitude;
    }
    const SeriesLimit limit = sum_end_series({terms, pieces.size()});
    interval.grows = limit.grows || (interval.grows && pieces.size() < most_end_pieces / 4);
    const double good_enough =
        std::max(tolerance / 4, (limit.ends_in_noise ? 1e-5 : 1e-9) * std::abs(limit.value));
    // The limit is final, so it must not rest on a piece that halving would have improved.
    const bool is_premature = pieces.size() > 2 && terms[0].error > limit.error / 64 &&
                              terms[0].error > 64 * (terms[2].error + terms[2].noise);
    if (limit.error < interval.error() && limit.error <= good_enough && !is_premature) {
      interval.estimate = {limit.value, std::abs(limit.value), limit.error};
      interval.is_final = true;
    } else if (limit.grows && interval.depth == last_series_depth) {
      interval.estimate.error = detail::infinity;
      interval.is_final = true;
    }
  }

  [[gnu::noinline]] Refined finish(const Totals& totals, Verdict verdict) const {
    const Interval& worst = *totals.worst;
    Refined refined{{totals.value, totals.error(), evaluations_, false, verdict}, totals.magnitude};
    Integral<>& integral = refined.integral;
    if (worst.grows && verdict != Verdict::converged) {
      integral.verdict = Verdict::divergent;
      integral.error = detail::infinity;
    } else if (std::isfinite(totals.error()) &&
               totals.error() <= detail::tolerance_for(totals.value, options_)) {
      const bool is_resolved = totals.error() < detail::resolved_share * totals.magnitude ||
                               totals.error() < options_.relative_tolerance * std::abs(totals.value);
      integral.converged = is_resolved || detail::accepts_zero(options_);
      integral.verdict = integral.converged ? Verdict::converged : Verdict::all_zero;
      if (!integral.converged) integral.point = NAN;
      return refined;
    }
    refined.has_suspect = worst.is_final && !worst.at_end();
    integral.point = refined.has_suspect ? worst.axis.x(worst.low) : worst.place();
    if (integral.verdict != Verdict::divergent && std::isinf(integral.point))
      integral.verdict = Verdict::slow_tail;
    refined.suspect_end = worst.axis.x(worst.high);
    return refined;
  }

  const Sampler& sampler_;
  const Attempt& attempt_;
  const Options& options_;
  std::vector<Interval> intervals_;
  std::vector<Interval> pending_;
  std::vector<double> samples_;
  std::size_t evaluations_ = 0;
  int climbs_ = 0;
  double error_at_progress_ = detail::infinity;
  std::size_t intervals_at_progress_ = 0;
};

}  // namespace

Refined refine(const Sampler& sampler, const Attempt& attempt, const Options& options) {
  return Refinement(sampler, attempt, options).run();
}

}  // namespace ferry::algorithms
