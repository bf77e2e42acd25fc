// Adaptive cubature: each round halves the regions that hold most of the error, in one launch.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "algorithms/box.hpp"
#include "algorithms/climbing.hpp"
#include "algorithms/cubature_rule.hpp"
#include "algorithms/launches.hpp"
#include "ferry/reduce.hpp"

namespace ferry::algorithms {
namespace {

constexpr std::size_t default_budget = 20'000'000;
constexpr double narrowest = 0x1p-34;  // in narrower regions, samples would fall on the faces

struct Region {
  Point centre;
  Point width;
  CubatureRule::Estimate estimate;
  std::size_t node;
  std::size_t highest_sample;
  double height;  // of that one, as the unit cube sees it
};

/// The cuts form a tree, which finds the region that holds a point.
struct Node {
  std::size_t lower = 0;  // the upper half follows it; 0 for a region that is still whole
  std::size_t axis = 0;
  double cut = 0;
  std::size_t region = 0;
};

class Cubature {
 public:
  explicit Cubature(const BoxTask& task)
      : task_(task),
        dimensions_(task.sides.size()),
        rule_(dimensions_),
        budget_(task.options.max_evaluations != 0 ? task.options.max_evaluations : default_budget) {}

  Integral<> run() {
    lay_out();
    bool has_seen = false, has_looked_again = false;
    while (estimate_pending()) {
      if (!has_seen) {
        has_seen = std::ranges::any_of(regions_, [](const Region& region) { return region.height > 0; });
        if (has_seen && !find_peaks()) break;
      }
      detail::CompensatedSum<double> value;
      double error = 0, magnitude = 0;
      for (const Region& region : regions_) {
        value.add(region.estimate.value);
        error += region.estimate.error;
        magnitude += region.estimate.magnitude;
      }
      const double rounding = 4 * detail::epsilon * magnitude;
      Integral<> result{value.total(), error + rounding, evaluations_};
      const double tolerance = detail::tolerance_for(result.value, task_.options);
      const double goal = std::min(tolerance, 0.1 * magnitude);
      // Samples that are all zero may have missed where the integrand lives.
      const bool looks_closer = magnitude == 0 && evaluations_ < 8 * first_samples_;
      if (result.error <= goal && !looks_closer) {
        // Now that the flanks of the known peaks are cut up, fainter feet stand out.
        if (!std::exchange(has_looked_again, true)) {
          if (!find_peaks()) break;
          continue;
        }
        const double hidden = suspect_neighbours(goal);
        error += hidden;
        result.error += hidden;
      }
      if (result.error > goal || looks_closer) {
        result.verdict = error < rounding ? Verdict::rounding : halve_worst(error, error - goal / 2);
        if (!pending_.empty()) continue;
      }
      if (result.error > tolerance) return result;
      const bool is_resolved = result.error < 0.1 * magnitude ||
                               result.error < task_.options.relative_tolerance * std::abs(result.value);
      result.converged = is_resolved || detail::accepts_zero(task_.options);
      result.verdict = result.converged ? Verdict::converged : Verdict::all_zero;
      if (!result.converged) std::fill_n(task_.point, dimensions_, NAN);
      return result;
    }
    return {NAN, detail::infinity, evaluations_, false, Verdict::not_finite};
  }

 private:
  void lay_out() {
    Region whole{};
    whole.centre.fill(0.5);
    whole.width.fill(1);
    pending_ = {whole};
    for (std::size_t cut = 0; 2 * pending_.size() * rule_.size() <= std::min(first_samples_, budget_ / 4);
         ++cut) {
      for (const Region& region : std::exchange(pending_, {}))
        divide(region, cut % dimensions_, first_share(region, cut % dimensions_));
    }
  }

  /// The share of a region below its cut. An infinite side is cut in even ratios, out to about 1000.
  double first_share(const Region& region, std::size_t axis) const {
    const detail::Side& side = task_.sides[axis];
    const auto to_infinity = [&](double edge) {
      return 1 - std::abs(side.start + side.width * (region.centre[axis] + edge * region.width[axis]));
    };
    if (!side.is_infinite || std::abs(side.width) * region.width[axis] > 1.5) return 0.5;
    const double low = to_infinity(-0.5), high = to_infinity(0.5);
    return (std::sqrt(std::max(low, 0x1p-11) * std::max(high, 0x1p-11)) - low) / (high - low);
  }

  [[gnu::noinline]] void divide(Region region, std::size_t axis, double share = 0.5) {
    const double width = region.width[axis], cut = region.centre[axis] + (share - 0.5) * width;
    nodes_[region.node] = {nodes_.size(), axis, cut};
    for (const double extent : {-share * width, (1 - share) * width}) {
      region.node = nodes_.size();
      nodes_.emplace_back();
      region.centre[axis] = cut + extent / 2;
      region.width[axis] = std::abs(extent);
      pending_.push_back(region);
    }
  }

  void index_regions() {
    for (std::size_t k = 0; k < regions_.size(); ++k) nodes_[regions_[k].node].region = k;
  }

  Region& across(const Region& region, std::size_t face, Point from) {
    const std::size_t axis = face / 2;
    from[axis] = region.centre[axis] + (face % 2 == 0 ? -1 : 1) * (region.width[axis] + narrowest / 2) / 2;
    return region_at(from);
  }

  /// A region that is unresolved and higher than its neighbours may hold the foot of a peak, however faint.
  std::vector<Climber> find_feet() {
    std::vector<Climber> feet;
    index_regions();
    for (const Region& region : regions_) {
      if (!(region.estimate.error > 0.1 * region.estimate.magnitude)) continue;
      Climber foot{.height = region.height};
      for (std::size_t axis = 0; axis < dimensions_; ++axis) {
        foot.place[axis] = unit_of(region, region.highest_sample, axis);
        foot.step[axis] = region.width[axis] / 4;
      }
      bool is_highest = true;
      for (std::size_t face = 0; face < 2 * dimensions_ && is_highest; ++face)
        is_highest = across(region, face, foot.place).height <= region.height;
      if (is_highest && feet.size() < most_peaks_) feet.push_back(foot);
    }
    return feet;
  }

  /// Climbs from each foot, and cuts the regions around a top that they have missed down to the peak's size.
  /// Returns whether all values were finite.
  [[gnu::noinline]] bool find_peaks() {
    std::vector<Climber> peaks = find_feet();
    evaluations_ += climb(task_, peaks, (budget_ - std::min(evaluations_, budget_)) / 4);
    for (const Climber& peak : peaks) {
      index_regions();
      Region& holder = region_at(peak.place);
      if (holder.height > peak.height / 4 || !can_afford(2)) continue;
      pending_.push_back(std::exchange(holder, regions_.back()));
      regions_.pop_back();
      while (can_afford(1)) {
        const Region region = pending_.back();
        const auto size = [&](std::size_t axis) { return region.width[axis] / peak.step[axis]; };
        std::size_t widest = 0;
        for (std::size_t axis = 1; axis < dimensions_; ++axis)
          widest = size(axis) > size(widest) ? axis : widest;
        if (size(widest) <= 4) break;
        pending_.pop_back();
        divide(region, widest);
        if (peak.place[widest] <= region.centre[widest]) std::swap(pending_.back(), pending_.end()[-2]);
      }
      if (!estimate_pending()) return false;
    }
    return true;
  }

  bool can_afford(std::size_t regions) const {
    return evaluations_ + (pending_.size() + regions) * rule_.size() <= budget_;
  }

  double unit_of(const Region& region, std::size_t sample, std::size_t axis) const {
    return region.centre[axis] + 0.5 * region.width[axis] * rule_.coordinate(sample, axis);
  }

  Region& region_at(const Point& point) {
    const Node* node = nodes_.data();
    while (node->lower != 0) node = &nodes_[node->lower + (point[node->axis] > node->cut)];
    return regions_[node->region];
  }

  /// A peak can spill over a face into a larger region, between that one's samples. So a region that is much
  /// larger and emptier than its neighbour may be wrong by as much as the neighbour holds. Returns the error
  /// added.
  double suspect_neighbours(double goal) {
    index_regions();
    double added = 0;
    for (const Region& region : regions_) {
      const double held = region.estimate.magnitude;
      for (std::size_t face = 0; face < 2 * dimensions_ && held > goal / 1000; ++face) {
        Region& other = across(region, face, region.centre);
        double volume_ratio = 1, widest_ratio = 0;
        std::size_t widest = 0;
        for (std::size_t axis = 0; axis < dimensions_; ++axis) {
          const double ratio = other.width[axis] / region.width[axis];
          volume_ratio *= ratio;
          if (ratio > widest_ratio) widest = axis;
          widest_ratio = std::max(widest_ratio, ratio);
        }
        if (widest_ratio < 4 || other.estimate.magnitude > held * volume_ratio / 16 ||
            other.estimate.error >= held)
          continue;
        added += held - std::exchange(other.estimate.error, held);
        other.estimate.roughest_axis = widest;
      }
    }
    return added;
  }

  /// Halves the worst regions, which hold `excess` of the error or else most of it. Returns why it would
  /// stop.
  Verdict halve_worst(double error, double excess) {
    const auto is_better = [](const Region& first, const Region& second) {
      return first.estimate.error < second.estimate.error;
    };
    std::ranges::make_heap(regions_, is_better);
    double unused = 1;
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
      task_.point[axis] = task_.sides[axis].x(regions_.front().centre[axis], unused);
    }
    for (double left = std::min(excess, 0.8 * error); left >= 0 && !regions_.empty(); regions_.pop_back()) {
      if (!can_afford(2)) break;
      std::ranges::pop_heap(regions_, is_better);
      const Region& worst = regions_.back();
      if (worst.width[worst.estimate.roughest_axis] <= narrowest) return Verdict::rounding;
      divide(worst, worst.estimate.roughest_axis);
      left -= worst.estimate.error;
    }
    return Verdict::out_of_evaluations;
  }

  /// Returns whether all values were finite.
  [[gnu::noinline]] bool estimate_pending() {
    const std::size_t at_once = samples_per_launch_ / rule_.size() + 1;
    for (std::size_t first = 0; first < pending_.size(); first += at_once) {
      if (!estimate(std::span(pending_).subspan(first, std::min(at_once, pending_.size() - first))))
        return false;
    }
    regions_.insert(regions_.end(), pending_.begin(), pending_.end());
    pending_.clear();
    return true;
  }

  [[gnu::noinline]] bool estimate(std::span<Region> regions) {
    const std::size_t size = rule_.size();
    weights_.assign(regions.size() * size, 1);
    values_.resize(weights_.size());
    points_.resize(weights_.size() * dimensions_);
    std::size_t sample = 0;
    for (const Region& region : regions) {
      for (std::size_t point = 0; point < size; ++point, ++sample) {
        double weight = 1;
        for (std::size_t axis = 0; axis < dimensions_; ++axis) {
          points_[sample * dimensions_ + axis] = task_.sides[axis].x(unit_of(region, point, axis), weight);
          weight *= region.width[axis];
        }
        weights_[sample] = weight;
      }
    }
    sample_points(task_.integrand, points_, values_, task_.options);
    evaluations_ += values_.size();
    for (sample = 0; sample < values_.size(); ++sample) {
      values_[sample] *= weights_[sample];
      if (std::isfinite(values_[sample])) continue;
      std::copy_n(&points_[sample * dimensions_], dimensions_, task_.point);
      return false;
    }
    for (std::size_t k = 0; k < regions.size(); ++k) {
      Region& region = regions[k];
      const std::span values = std::span(values_).subspan(k * size, size);
      region.estimate = rule_.apply(values, std::span(region.width).first(dimensions_));
      const auto highest = std::ranges::max_element(values, {}, [](double value) { return std::abs(value); });
      region.highest_sample = highest - values.begin();
      region.height = std::abs(*highest);
      for (std::size_t axis = 0; axis < dimensions_; ++axis) region.height /= region.width[axis];
    }
    return true;
  }

  const BoxTask& task_;
  std::size_t dimensions_;
  CubatureRule rule_;
  std::size_t budget_;
  // An item has no parallelism to spend, and shares the heap with many others.
  const std::size_t first_samples_ = ferry_inside_item() ? 8000 : dimensions_ == 2 ? 120'000 : 500'000;
  const std::size_t most_peaks_ = ferry_inside_item() ? 16 : 256;
  const std::size_t samples_per_launch_ = ferry_inside_item() ? 1 << 8 : 1 << 19;
  std::size_t evaluations_ = 0;
  std::vector<Node> nodes_ = {Node()};
  std::vector<Region> regions_;
  std::vector<Region> pending_;
  std::vector<double> points_;
  std::vector<double> weights_;
  std::vector<double> values_;
};

}  // namespace

Integral<> integrate_by_cubature(const BoxTask& task) { return Cubature(task).run(); }

}  // namespace ferry::algorithms
