// Tells a table's rows of totals from its data, by their labels and by adding up the rows above.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace ferry::cli {

/// How strongly a row's text suggests totals, weakest first.
enum class TotalsSign : std::uint8_t {
  none,
  gap,      // it lacks a label that the row above has
  mention,  // "Mean", "All regions"
  phrase,   // "Total Q1", but also "Total Recall"
  label,    // "Total"
};

/// `leads` says that the cell is the first of its row that is not empty.
TotalsSign totals_sign(std::string_view cell, bool leads);

class TotalsFinder {
 public:
  explicit TotalsFinder(std::size_t columns = 0) : all_(columns), group_(columns) {}

  /// Takes each row in turn, with the numbers in the columns that are read.
  bool is_totals(std::span<const double> numbers, TotalsSign sign, bool last);

 private:
  struct Sum {
    double value = 0;
    double latest = 0;
    std::uint64_t terms = 0;  // other than zeros
  };

  bool adds_up(std::span<const double> numbers, TotalsSign sign, bool last) const;

  std::vector<Sum> all_;
  std::vector<Sum> group_;  // since the latest row of totals
  std::uint64_t rows_ = 0;
  std::uint64_t group_rows_ = 0;
};

}  // namespace ferry::cli
