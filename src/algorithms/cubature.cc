// Adaptive cubature: each round halves the regions that hold most of the error, in one launch.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "algorithms/box.hpp"
#include "algorithms/cubature_rule.hpp"
#include "algorithms/launches.hpp"
#include "ferry/reduce.hpp"

namespace ferry::algorithms {
namespace {

constexpr std::size_t default_budget = 20'000'000;
constexpr double narrowest = 0x1p-34;  // in narrower regions, samples would fall on the faces

using Point = std::array<double, most_cubature_dimensions>;

struct Region {
  Point centre;
  Point width;
  CubatureRule::Estimate estimate;
  std::size_t node;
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
    while (estimate_pending()) {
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
      const bool looks_closer = magnitude == 0 && evaluations_ < 16 * first_samples_;
      if (result.error <= goal && !looks_closer) {
        const double hidden = suspect_neighbours(goal);
        error += hidden;
        result.error += hidden;
      }
      if (result.error > goal || looks_closer) {
        result.verdict = error < rounding ? Verdict::rounding : halve_worst(error, error - goal / 2);
        if (!pending_.empty()) continue;
      }
      result.converged = result.error <= tolerance;
      if (result.converged) result.verdict = Verdict::converged;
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
      for (const Region& region : std::exchange(pending_, {})) halve(region, cut % dimensions_);
    }
  }

  [[gnu::noinline]] void halve(Region region, std::size_t axis) {
    nodes_[region.node] = {nodes_.size(), axis, region.centre[axis]};
    region.width[axis] /= 2;
    for (const double side : {-0.5, 0.5}) {
      region.node = nodes_.size();
      nodes_.emplace_back();
      pending_.emplace_back(region).centre[axis] += side * region.width[axis];
    }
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
    for (std::size_t k = 0; k < regions_.size(); ++k) nodes_[regions_[k].node].region = k;
    double added = 0;
    for (const Region& region : regions_) {
      const double held = region.estimate.magnitude;
      for (std::size_t face = 0; face < 2 * dimensions_ && held > goal / 1000; ++face) {
        Point beyond = region.centre;
        beyond[face / 2] += (face % 2 == 0 ? -1 : 1) * (region.width[face / 2] + narrowest / 2) / 2;
        Region& other = region_at(beyond);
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
      if (evaluations_ + (pending_.size() + 2) * rule_.size() > budget_) break;
      std::ranges::pop_heap(regions_, is_better);
      const Region& worst = regions_.back();
      if (worst.width[worst.estimate.roughest_axis] <= narrowest) return Verdict::rounding;
      halve(worst, worst.estimate.roughest_axis);
      left -= worst.estimate.error;
    }
    return Verdict::out_of_evaluations;
  }

  /// Returns whether all values were finite.
  bool estimate_pending() {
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
          const double unit = region.centre[axis] + 0.5 * region.width[axis] * rule_.coordinate(point, axis);
          points_[sample * dimensions_ + axis] = task_.sides[axis].x(unit, weight);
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
      regions[k].estimate = rule_.apply(std::span(values_).subspan(k * size, size),
                                        std::span(regions[k].width).first(dimensions_));
    }
    return true;
  }

  const BoxTask& task_;
  std::size_t dimensions_;
  CubatureRule rule_;
  std::size_t budget_;
  // An item has no parallelism to spend, and shares the heap with many others.
  const std::size_t first_samples_ = ferry_inside_item() ? 1000 : 120'000;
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
