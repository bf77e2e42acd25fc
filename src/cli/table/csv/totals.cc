#include "cli/table/csv/totals.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

constexpr auto totals_words = std::to_array<std::string_view>(
    {"total", "totals", "subtotal", "subtotals", "totale", "totaal", "summe", "gesamt", "gesamtergebnis"});
/// These are common in data too.
constexpr auto summary_words =
    std::to_array<std::string_view>({"sum", "average", "avg", "mean", "all", "overall"});

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view known) { return same_letters(word, known); });
}

}  // namespace

TotalsSign totals_sign(std::string_view cell, bool leads) {
  constexpr std::size_t longest_label = 60;
  if (cell.size() < 3 || cell.size() > longest_label) return TotalsSign::none;
  if (is_digit(cell.back()) && !is_letter(cell.front())) return TotalsSign::none;
  drop_suffix(cell, ":");
  if (is_among(cell, totals_words) || same_letters(cell, "grand total") ||
      (leads && same_letters(cell, "sum"))) {
    return TotalsSign::label;
  }
  TotalsSign sign = TotalsSign::none;
  for (auto start = cell.begin(); start != cell.end();) {
    const auto end = std::find_if_not(start, cell.end(), is_letter);
    if (is_among({start, end}, totals_words)) return TotalsSign::phrase;
    if (is_among({start, end}, summary_words)) sign = TotalsSign::mention;
    start = std::find_if(end, cell.end(), is_letter);
  }
  return sign;
}

bool TotalsFinder::is_totals(std::span<const double> numbers, TotalsSign sign, bool last) {
  if (sign == TotalsSign::label || (sign == TotalsSign::phrase && (last || rows_ == 0)) ||
      ((sign != TotalsSign::none || last) && adds_up(numbers, sign, last))) {
    std::ranges::fill(group_, Sum{});
    group_rows_ = 0;
    return true;
  }
  for (std::size_t column = 0; column < numbers.size(); ++column) {
    for (Sum* sum : {&all_[column], &group_[column]}) {
      sum->value += numbers[column];
      sum->latest = numbers[column];
      sum->terms += numbers[column] != 0 ? 1 : 0;
    }
  }
  ++rows_;
  ++group_rows_;
  return false;
}

/// The less the text says, the more the numbers must.
bool TotalsFinder::adds_up(std::span<const double> numbers, TotalsSign sign, bool last) const {
  const bool worded = sign >= TotalsSign::mention;
  // A spreadsheet rounds what it shows after it adds.
  const double tolerance = sign == TotalsSign::phrase ? 1e-2 : 1e-3;
  const auto matches = [&](std::span<const Sum> sums, std::uint64_t rows) {
    std::uint64_t evidence = 0;  // the terms of the columns that add up
    bool contradicted = false;
    for (std::size_t column = 0; column < numbers.size(); ++column) {
      const auto is_near = [&](double value) {
        return std::abs(value - numbers[column]) < tolerance * std::abs(numbers[column]);
      };
      const Sum& sum = sums[column];
      const bool is_sum = is_near(sum.value) || sum.value == numbers[column];
      const bool is_mean = rows > 1 && is_near(sum.value / static_cast<double>(rows));
      // 1, 2, 3 and 1, 2, 4 ... 1024 add up by themselves.
      const bool is_series = sign == TotalsSign::none &&
                             (is_near(2 * sum.latest) || (sum.terms == 2 && is_near(1.5 * sum.latest)));
      const bool counts = (is_sum || (is_mean && worded && last)) && !is_series;
      if (counts && (sum.terms > 1 || sign == TotalsSign::phrase)) evidence += sum.terms;
      contradicted = contradicted || !(is_sum || is_mean);
    }
    if (sign == TotalsSign::phrase) return evidence > 0;
    return !contradicted && evidence >= (sign == TotalsSign::none ? 3 : 2);
  };
  return matches(all_, rows_) || matches(group_, group_rows_);
}

}  // namespace ferry::cli
