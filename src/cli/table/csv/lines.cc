#include "cli/table/csv/lines.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

std::optional<char> declared_separator(std::string_view text) {
  drop_prefix(text, "\"");
  if (text.size() < 5 || !same_letters(text.substr(0, 4), "sep=")) return std::nullopt;
  return text[4];
}

/// NumPy's savetxt and gnuplot's users write the header as a remark. In "#,x,y" the sign is a heading.
bool drop_remark_sign(std::string_view& text, char separator) {
  std::string_view rest = trimmed(text);
  if (!drop_prefix(rest, "#") || (separator != ' ' && rest.starts_with(separator))) return false;
  text = rest.substr(std::min(rest.find_first_not_of('#'), rest.size()));
  return true;
}

bool is_number(std::string_view cell) { return to_plain_number(cell, {}).has_value(); }

}  // namespace

LineCutter::LineCutter(std::string_view text, bool complete, const CsvOptions& options)
    : text_(text),
      complete_(complete),
      options_(options),
      declared_(declared_separator(text)),
      separator_(options.separator ? options.separator : declared_) {}

/// A line whose quotes this separator cannot explain has no cells.
std::optional<CutLine> LineCutter::cut(Cursor cursor, char separator) const {
  CutLine line{.separator = separator};
  std::optional<Record> record;
  do {
    line.start = cursor;
    record = next_record(text_, complete_, separator, cursor);
    if (!record) return std::nullopt;
  } while (trimmed(record->text).empty() || (declared_ && record->line == 1) ||
           std::ranges::count(options_.skipped_lines, record->line) != 0);
  line.remark = drop_remark_sign(record->text, separator);
  line.text = trimmed(record->text);
  line.number = record->line;
  line.end = cursor;
  Cells cells;
  if (!cells.split(record->text, separator)) return line;
  for (const std::string_view cell : cells) {
    const bool is_unit = separator == ' ' && !line.cells.empty() && is_bracketed(cell) && !is_number(cell);
    if (is_unit) {
      line.cells.back().append(" ").append(cell);
    } else {
      line.numbers += is_number(line.cells.emplace_back(trimmed(cell))) ? 1 : 0;
    }
    if (!line.cells.back().empty()) line.filled = line.cells.size();
  }
  return line;
}

std::optional<CutLine> LineCutter::row_below(const CutLine& line) const {
  constexpr int most_remarks = 200;
  std::optional<CutLine> row = cut(line.end, line.separator);
  for (int passed = 0; row && (row->remark || (row->filled == 0 && !row->cells.empty())); ++passed) {
    if (passed == most_remarks) return std::nullopt;
    row = cut(row->end, line.separator);
  }
  return row;
}

std::optional<CutLine> LineCutter::next(Cursor cursor) const {
  if (separator_) return cut(cursor, *separator_);
  std::optional<CutLine> spaced = cut(cursor, ' ');
  std::vector<CutLine> cuts;
  for (const char separator : {',', ';', '\t', '|'}) {
    std::optional<CutLine> line = cut(cursor, separator);
    if (!line || line->cells.size() < 2) continue;
    if (separator == ',' && options_.decimal == Decimal::comma && is_number(line->text)) continue;
    cuts.push_back(std::move(*line));
  }
  if (spaced && spaced->filled > 1) {
    const char other = cuts.size() == 1 ? cuts[0].separator : '\0';
    // The commas of "1,5 2,5" are inside numbers. Tabs may be mixed with spaces above a row of numbers.
    if (other == ',' && spaced->all_numbers() && spaced->text.find(", ") == spaced->text.npos) return spaced;
    if (cuts.empty() || (other == '\t' && row_below(*spaced).value_or(*spaced).all_numbers())) {
      cuts.push_back(std::move(*spaced));
    }
  }
  if (cuts.empty()) return cut(cursor, separator_of_one_column());
  if (cuts.size() == 1) return std::move(cuts[0]);
  // In "Mass, kg;Speed, m/s" over "2,5;10,5" both separators fit, but only one leaves nothing but numbers.
  const auto merit = [&](const CutLine& line) {
    const CutLine row = row_below(line).value_or(line);
    const double numbers =
        static_cast<double>(row.numbers) / static_cast<double>(std::max<std::size_t>(row.filled, 1));
    return std::tuple(line.fits(row), numbers, line.fits(row) ? 0 : line.filled);
  };
  return std::move(*std::ranges::max_element(cuts, {}, merit));
}

std::optional<CutLine> LineCutter::as_one_column(const CutLine& line) const {
  if (separator_ || line.separator != ' ') return std::nullopt;
  return cut(line.start, separator_of_one_column());
}

}  // namespace ferry::cli
