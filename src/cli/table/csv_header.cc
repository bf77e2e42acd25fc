#include "cli/table/csv_header.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

constexpr std::uint64_t lines_searched = 200;

void refuse_other_formats(std::string_view text, const std::string& name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> formats = {{
      {"PK\x03\x04", "a spreadsheet or a zip archive; save the sheet as CSV"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
      {"\x1f\x8b", "compressed; unpack it into a pipe and use --in -"},
      {"\x93NUMPY", "a NumPy array; end its name in .npy, or use --in NAME=FILE"},
      {"PAR1", "a Parquet file; export it as CSV"},
  }};
  for (const auto& [magic, what] : formats) {
    if (text.starts_with(magic)) fail(Cause::code, "{} is {}", name, what);
  }
  if (text.substr(0, 4).find('\0') != text.npos) {
    fail(Cause::code, "{} is binary, or UTF-16 with no byte-order mark; save it as CSV in UTF-8", name);
  }
}

/// The separator that Excel's first line "sep=;" declares.
std::optional<char> declared_separator(std::string_view text) {
  drop_prefix(text, "\"");
  if (text.size() < 5 || !same_letters(text.substr(0, 4), "sep=")) return std::nullopt;
  return text[4];
}

std::vector<std::string> headings_of(const Cells& cells) {
  std::vector<std::string> headings;
  for (const std::string_view cell : cells) headings.emplace_back(trimmed(cell));
  return headings;
}

std::size_t count_inputs_named(std::span<const std::string> headings, const Names& names,
                               std::span<const ColumnChoice> choices) {
  std::vector<bool> named(names.slots().size());
  for (const std::string& heading : headings) {
    for (const Target* target : names.match(heading, true).targets) named[target->first] = true;
  }
  for (const ColumnChoice& choice : choices) {
    if (find_column(headings, choice)) named[choice.slot] = true;
  }
  return std::ranges::count(named, true);
}

bool has_number(const Cells& cells) {
  return std::ranges::any_of(cells,
                             [](std::string_view cell) { return to_plain_number(cell, {}).has_value(); });
}

/// Inputs named; then whether it is neither a comment nor cut at spaces; then, if it names none, its width.
using Score = std::tuple<std::size_t, bool, std::size_t>;

}  // namespace

CsvHeader find_header(std::string_view text, bool complete, const std::string& name, const Names& names,
                      std::span<const ColumnChoice> choices, const CsvOptions& options) {
  refuse_other_formats(text, name);
  const std::optional<char> declared = declared_separator(text);
  // The first of equals wins, which decides how a table of one column is read.
  std::string separators = options.decimal == Decimal::comma ? ";,\t| " : ",;\t| ";
  if (options.separator || declared) separators = options.separator ? *options.separator : *declared;

  CsvHeader best;
  std::optional<Score> best_score;
  Cells cells;
  for (const char separator : separators) {
    Cursor cursor;
    bool first = true;
    while (std::optional<Record> record = next_record(text, complete, separator, cursor)) {
      if (record->line > lines_searched) break;
      if ((declared && record->line == 1) || std::ranges::count(options.skipped_lines, record->line))
        continue;
      const bool comment = drop_prefix(record->text, "# ");  // as NumPy's savetxt writes a header
      if (!cells.split(record->text, separator) || cells.filled() == 0) continue;
      // Further down, a line with a number is data, even if it also has a word that is an input's name.
      if (!std::exchange(first, false) && has_number(cells)) continue;
      std::vector<std::string> headings = headings_of(cells);
      const std::size_t inputs = count_inputs_named(headings, names, choices);
      const Score score{inputs, !comment && separator != ' ', inputs == 0 ? cells.filled() : 0};
      if (best_score && score <= *best_score) continue;
      best_score = score;
      best = {std::move(headings), cells.filled(), separator, record->line, cursor};
    }
  }
  if (!best_score) fail(Cause::code, "{} is empty, or has no header line that names its columns", name);
  return best;
}

}  // namespace ferry::cli
