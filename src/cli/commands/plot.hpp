// --plot: gathers the results, and has gnuplot draw them.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "cli/job/request.hpp"
#include "cli/table/arguments/inputs.hpp"

namespace ferry::cli {

/// Does nothing unless the request asks for a plot. One varying input gives a curve for each result, and two
/// ranges give a heat map for each.
class Plot {
 public:
  /// Refuses what it could not draw, before any work is done.
  Plot(const Request& request, const Inputs& inputs, const std::vector<Slot>& results);

  /// Rows that `is_sound` denies are left blank, as are NaN and infinity.
  void add(const Rows& inputs, const Rows& results, std::size_t count,
           const std::function<bool(std::size_t row)>& is_sound = {});
  void finish() const;

 private:
  std::string script() const;

  std::string path_;
  std::string title_;
  bool joins_points_ = false;
  std::vector<Slot> axes_;
  std::vector<Slot> results_;
  std::vector<double> numbers_;  // for each row, its axes and then its results
};

}  // namespace ferry::cli
