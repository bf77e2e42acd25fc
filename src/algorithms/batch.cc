// Many integrals in one dimension.
//
// A few are each taken as a single integral. Of more, some are taken so as pilots, and the rest are one item
// each: first a quick attempt at every row, then the full method for those that are left. The first kernel
// thus holds none of the second's code, and needs no heap. How closely those items look is set by a fixed
// budget, and raised until it finds all that the pilots found.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <vector>

#include "algorithms/launches.hpp"
#include "algorithms/line.hpp"
#include "ferry/error.hpp"

namespace ferry::detail {
namespace {

using algorithms::item_intervals;
using algorithms::single_intervals;

constexpr std::size_t few_rows = 128;  // cannot fill a device
constexpr std::size_t pilot_count = 64;
constexpr std::size_t first_intervals_of_all_rows = std::size_t{1} << 19;

using Rows = std::vector<std::size_t>;
using Integrals = std::vector<Integral<>>;

/// The first and last rows, and one from each stretch between. Even steps could all fall in one column of a
/// grid.
Rows choose_pilots(std::size_t count) {
  Rows pilots;
  for (std::size_t k = 0; k + 1 < pilot_count; ++k) {
    const std::size_t first = k * count / pilot_count, end = (k + 1) * count / pilot_count;
    const double share = std::fmod(static_cast<double>(k) * std::numbers::phi, 1);
    pilots.push_back(first + static_cast<std::size_t>(share * static_cast<double>(end - first)));
  }
  pilots.push_back(count - 1);
  return pilots;
}

Rows unconverged(std::span<const Integral<>> results) {
  Rows left;
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (!results[row].converged) left.push_back(row);
  }
  return left;
}

class Batch {
 public:
  Batch(const Integrand& integrand, const Line& line, const Options& options)
      : integrand_(integrand), line_(line), options_(options) {}

  void run(std::span<Integral<>> results) const {
    const Rows pilots = results.size() > few_rows ? choose_pilots(results.size()) : Rows();
    const Integrals truths = singly(pilots);
    const std::size_t intervals = pilots.empty() ? 0 : choose_intervals(results.size(), pilots, truths);
    if (intervals != 0 && line_.break_count == 0) {
      launch_rows(integrand_.quick_row, integrand_.rows, intervals, results);
    } else {
      std::ranges::fill(results, Integral<>());
    }
    Rows left = unconverged(results);
    std::erase_if(left, [&](std::size_t row) { return std::ranges::binary_search(pilots, row); });
    const Integrals again =
        intervals == 0 || left.size() <= few_rows
            ? singly(left)
            : together(integrand_.thorough_row, left, std::max(intervals, item_intervals));
    replace(results, left, again);
    replace(results, pilots, truths);
  }

 private:
  static void replace(std::span<Integral<>> results, const Rows& rows, const Integrals& better) {
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const std::size_t spent = results[rows[k]].evaluations;
      results[rows[k]] = better[k];
      results[rows[k]].evaluations += spent;
    }
  }

  /// How many each row starts with, or 0 if only a single integral looks closely enough.
  std::size_t choose_intervals(std::size_t count, const Rows& pilots, const Integrals& truths) const {
    const std::size_t least = least_intervals(line_.from, line_.to);
    for (std::size_t intervals = std::clamp(first_intervals_of_all_rows / count, least, single_intervals);;
         intervals = std::min(2 * intervals, single_intervals)) {
      if (has_room_to_spare(intervals, count, pilots, truths)) return intervals;
      if (intervals == single_intervals) return 0;
    }
  }

  /// Whether half as many intervals are enough for the pilots. What few rows miss, many would miss with half.
  bool has_room_to_spare(std::size_t intervals, std::size_t count, const Rows& pilots,
                         const Integrals& truths) const {
    Integrals trials(pilots.size());
    if (line_.break_count == 0) trials = together(integrand_.quick_row, pilots, intervals / 2);
    if (!agree(trials, truths)) return false;
    Rows left;
    Integrals their_truths;
    for (const std::size_t k : unconverged(trials)) {
      left.push_back(pilots[k]);
      their_truths.push_back(truths[k]);
    }
    if (left.empty()) return true;
    // Few rows that are left will be single integrals, and the second kernel is slow to compile.
    if (left.size() * count <= few_rows * pilot_count / 4) return true;
    trials = together(integrand_.thorough_row, left, std::max(intervals, item_intervals) / 2);
    return agree(trials, their_truths) &&
           std::ranges::equal(trials, their_truths, [](const Integral<>& trial, const Integral<>& truth) {
             return trial.verdict != Verdict::all_zero || !truth.converged;
           });
  }

  bool agree(const Integrals& trials, const Integrals& truths) const {
    return std::ranges::equal(trials, truths, [&](const Integral<>& trial, const Integral<>& truth) {
      const double leeway = tolerance_for(truth.value, options_) + truth.error;
      return !trial.converged || (std::isfinite(leeway) && std::abs(trial.value - truth.value) <= leeway);
    });
  }

  const std::byte* address_of(std::size_t row) const {
    return static_cast<const std::byte*>(integrand_.rows) + row * integrand_.row_size;
  }

  Integrals singly(const Rows& rows) const {
    Integrals results;
    for (const std::size_t row : rows) {
      Integrand single = integrand_;
      single.rows = address_of(row);
      try {
        results.push_back(algorithms::integrate_single(single, line_, options_));
      } catch (const Error& error) {
        if (!error.item()) throw;
        throw Error(error.cause(), error.what(), row);
      }
    }
    return results;
  }

  Integrals together(Body body, const Rows& rows, std::size_t intervals) const {
    const std::size_t size = integrand_.row_size, alignment = integrand_.row_alignment;
    std::vector<std::byte> storage(rows.size() * size + alignment);
    std::byte* packed = &storage[-reinterpret_cast<std::uintptr_t>(storage.data()) % alignment];
    for (std::size_t k = 0; k < rows.size(); ++k) std::memcpy(packed + k * size, address_of(rows[k]), size);
    Integrals results(rows.size());
    try {
      launch_rows(body, packed, intervals, results);
    } catch (const Error& error) {
      if (!error.item() || *error.item() >= rows.size()) throw;
      throw Error(error.cause(), error.what(), rows[*error.item()]);
    }
    return results;
  }

  void launch_rows(Body body, const void* rows, std::size_t intervals, std::span<Integral<>> results) const {
    RowTask task{line_, starting_with(intervals, options_)};
    const Column columns[] = {
        {const_cast<void*>(rows), integrand_.row_size, integrand_.row_alignment, Column::read},
        {&task, sizeof(task), alignof(RowTask), Column::shared},
        {results.data(), sizeof(Integral<>), alignof(Integral<>), Column::write}};
    launch({results.size(), body, integrand_.adaptor, columns, std::size(columns)}, options_);
  }

  const Integrand& integrand_;
  const Line& line_;
  const Options& options_;
};

}  // namespace

void integrate_rows(const Integrand& integrand, std::size_t count, const Line& line, const Options& options,
                    Integral<>* results) {
  algorithms::check_tolerances(options);
  Batch(integrand, line, options).run({results, count});
}

}  // namespace ferry::detail
