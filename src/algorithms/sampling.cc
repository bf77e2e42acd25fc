// Randomised quasi-Monte Carlo. The same lattice is summed under 32 random shifts, whose means are
// independent and unbiased, so their spread gives an honest error. Each round doubles the lattice and keeps
// its old points.
#include <algorithm>
#include <cmath>
#include <vector>

#include "algorithms/box.hpp"
#include "algorithms/launches.hpp"
#include "ferry/random.hpp"
#include "ferry/reduce.hpp"

namespace ferry::algorithms {
namespace {

using detail::Column;
using detail::Lattice;

/// Its powers make a lattice that is good at every size (Hickernell, Hong, L'Ecuyer and Lemieux, 2000).
constexpr std::uint32_t korobov_multiplier = 17797;
constexpr std::size_t default_budget = std::size_t{1} << 26;
constexpr std::size_t closer_look = 16;  // times as many, before samples that are all zero can converge
constexpr std::size_t most_points = std::size_t{1} << 31;
constexpr double shift_count = Lattice::shift_count;

class Sampling {
 public:
  explicit Sampling(const BoxTask& task) : task_(task) {
    lattice_.dimensions = task.sides.size();
    std::ranges::copy(task.sides, lattice_.sides);
    for (std::size_t axis = 0; axis < lattice_.dimensions; ++axis) {
      lattice_.generator[axis] = axis == 0 ? 1 : lattice_.generator[axis - 1] * korobov_multiplier;
      Random random(task.options.seed, axis);
      for (std::uint32_t& shift : lattice_.shifts[axis]) shift = static_cast<std::uint32_t>(random());
    }
  }

  Integral<> run() {
    const std::size_t budget =
        task_.options.max_evaluations != 0 ? task_.options.max_evaluations : default_budget;
    const std::size_t first_points = ferry_inside_item() ? 1 << 10 : 1 << 12;  // for each shift
    std::size_t points = first_points;
    while (points > 2 && 2 * points * Lattice::shift_count > budget) points /= 2;
    Integral<> result{.verdict = Verdict::out_of_evaluations};
    double previous_error = detail::infinity;
    for (bool is_first = true;; is_first = false, points *= 2) {
      result.evaluations = points * Lattice::shift_count;
      if (!add_points(points, is_first))
        return {NAN, detail::infinity, result.evaluations, false, Verdict::not_finite};
      const auto [mean, error] = mean_and_error(static_cast<double>(points));
      // Stopping at the first small spread would favour spreads that are small by chance.
      result.value = mean;
      result.error = is_first ? error : std::max(error, previous_error / 2);
      previous_error = error;
      // Samples that are all but zero may have missed where the integrand lives.
      const bool has_seen = result.error < 0.1 * magnitude_ / static_cast<double>(result.evaluations);
      const bool is_last = 2 * result.evaluations > budget || points == most_points;
      const bool is_zero = magnitude_ == 0 && (is_last || points >= closer_look * first_points);
      if ((is_zero && detail::accepts_zero(task_.options)) ||
          (!is_first && has_seen && result.error <= detail::tolerance_for(mean, task_.options))) {
        result.converged = true;
        result.verdict = Verdict::converged;
        return result;
      }
      if (is_zero && is_last) result.verdict = Verdict::all_zero;
      if (is_last) return result;
    }
  }

 private:
  /// Brings the lattice up to `total` points. Returns whether all values were finite.
  bool add_points(std::size_t total, bool is_first) {
    const std::size_t added = is_first ? total : total / 2;
    lattice_.step = static_cast<std::uint32_t>((std::size_t{1} << 32) / added);
    lattice_.offset = is_first ? 0 : lattice_.step / 2;
    const std::size_t most_items = ferry_inside_item() ? Lattice::shift_count : 1 << 18;
    lattice_.run =
        static_cast<std::uint32_t>(std::max<std::size_t>(1, added * Lattice::shift_count / most_items));
    std::vector<double> sums(added / lattice_.run * Lattice::shift_count);
    const detail::Integrand& integrand = task_.integrand;
    const Column columns[] = {shared_row(integrand),
                              {&lattice_, 0, 1, Column::address},
                              {sums.data(), sizeof(double), alignof(double), Column::write}};
    run_body(integrand.sum_lattice, integrand, sums.size(), columns, task_.options);
    for (std::size_t item = 0; item < sums.size(); ++item) {
      if (!std::isfinite(sums[item])) {
        find_non_finite(item);
        return false;
      }
      totals_[item % Lattice::shift_count].add(sums[item]);
      magnitude_ += std::abs(sums[item]);
    }
    return true;
  }

  void find_non_finite(std::size_t item) const {
    const std::size_t dimensions = lattice_.dimensions;
    std::vector<double> points(lattice_.run * dimensions), values(lattice_.run);
    for (std::uint32_t nth = 0; nth < lattice_.run; ++nth) {
      lattice_.place(item, nth, dimensions, &points[nth * dimensions]);
    }
    sample_points(task_.integrand, points, values, task_.options);
    const auto bad = std::ranges::find_if_not(values, detail::is_finite);
    if (bad != values.end())
      std::copy_n(&points[(bad - values.begin()) * dimensions], dimensions, task_.point);
  }

  /// The error is three standard errors.
  std::pair<double, double> mean_and_error(double points) const {
    double mean = 0, spread = 0;
    for (const auto& total : totals_) mean += total.total() / points / shift_count;
    for (const auto& total : totals_) spread = std::hypot(spread, total.total() / points - mean);
    const double rounding = 8 * detail::epsilon * magnitude_ / points / shift_count;
    return {mean, 3 * spread / std::sqrt(shift_count * (shift_count - 1)) + rounding};
  }

  const BoxTask& task_;
  Lattice lattice_{};
  detail::CompensatedSum<double> totals_[Lattice::shift_count];
  double magnitude_ = 0;
};

}  // namespace

Integral<> integrate_by_sampling(const BoxTask& task) { return Sampling(task).run(); }

}  // namespace ferry::algorithms
