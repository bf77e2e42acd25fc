#include "cli/table/csv/header.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "cli/table/csv/lines.hpp"
#include "cli/table/text.hpp"
#include "cli/table/value.hpp"

namespace ferry::cli {
namespace {

constexpr std::uint64_t lines_searched = 200;

void refuse_other_formats(std::string_view text, const std::string& name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> formats = {{
      {"PK\x03\x04",
       "a spreadsheet or a zip archive; save the sheet as CSV, or end an archive's name in .npz"},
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

/// For each stretch of a line between gaps of two spaces or more, how many of its cells it holds.
std::vector<std::size_t> cells_between_wide_gaps(const CutLine& line) {
  std::vector<std::size_t> counts{0};
  std::size_t at = 0;
  for (const std::string& cell : line.cells) {
    const std::size_t start = line.text.find(cell, at);
    if (start == line.text.npos) return {};
    if (const std::string_view gap = line.text.substr(at, start - at);
        gap == "\t" || gap.find("  ") != gap.npos) {
      counts.push_back(0);
    }
    ++counts.back();
    at = start + cell.size();
  }
  return counts;
}

class HeaderFinder {
 public:
  HeaderFinder(std::string_view text, bool complete, const std::string& name, const Names& names,
               std::span<const ColumnChoice> choices, const CsvOptions& options)
      : lines_(text, complete, options), name_(name), names_(names), choices_(choices), options_(options) {}

  CsvHeader find() {
    if (options_.header_line) return take_named_line(*options_.header_line);
    search();
    const bool is_named = best_ && !best_->links.empty();
    if (is_named) {
      refuse_doubts(*best_);
      return as_header(best_->line);
    }
    if (std::ranges::any_of(choices_, [](const ColumnChoice& choice) { return all_digits(choice.column); })) {
      return find_for_numbered_columns();
    }
    if (!best_ && !first_numbers_) refuse_empty();
    if (!best_ || best_->line.all_numbers()) {
      fail(Cause::code, "{} has no header line; choose its columns by number, as in --column {}=1", name_,
           names_.slots().empty() ? "x" : names_.slots()[0].heading);
    }
    return as_header(best_->line);
  }

 private:
  struct Candidate {
    CutLine line;
    std::vector<Link> links;  // the inputs that it names
    /// Inputs named, unless it is prose; inputs named; whether it is no remark, is not cut at spaces, and
    /// fits the row below; and, if it names none, its width.
    std::tuple<std::size_t, std::size_t, bool, bool, bool, std::size_t> score;
    bool fits;
    std::optional<CutLine> above;
    std::uint64_t rival = 0;  // a remark that is as good, and orders the inputs otherwise
  };

  [[noreturn]] void refuse_empty() const {
    fail(Cause::code, "{} is empty, or has no header line that names its columns", name_);
  }

  static std::optional<std::size_t> numbered_column(const ColumnChoice& choice, const CutLine& line) {
    const std::size_t number = to_integer<std::size_t>(choice.column).value_or(0);
    return number >= 1 && number <= line.cells.size() ? std::optional(number - 1) : std::nullopt;
  }

  std::vector<Link> inputs_named(const CutLine& line) const {
    std::vector<std::optional<std::size_t>> columns(names_.slots().size());
    for (std::size_t column = 0; column < line.cells.size(); ++column) {
      for (const Target* target : names_.match_heading(line.cells[column]).targets)
        columns[target->first] = column;
    }
    // A column's number fits any line, so it says nothing for this one.
    for (const ColumnChoice& choice : choices_) {
      if (!numbered_column(choice, line)) {
        columns[choice.slot] = find_column(line.cells, choice);
      } else if (line.numbers > 0) {
        columns[choice.slot].reset();
      }
    }
    std::vector<Link> links;
    for (std::size_t slot = 0; slot < columns.size(); ++slot) {
      if (columns[slot]) links.push_back({*columns[slot], slot});
    }
    return links;
  }

  Candidate weigh(const CutLine& line) const {
    std::vector<Link> links = inputs_named(line);
    const std::optional<CutLine> row = lines_.row_below(line);
    const bool fits = !row || line.fits(*row) || has_row_names(line, *row);
    const bool spaced = line.separator == ' ';
    const std::size_t inputs = links.size();
    return {line,
            std::move(links),
            {spaced && !fits ? 0 : inputs, inputs, !line.remark, inputs > 0 && !spaced, inputs > 0 && fits,
             inputs == 0 ? line.filled : 0},
            fits};
  }

  /// "Strike Price" is one heading or two.
  Candidate weigh_both_ways(const CutLine& line) const {
    Candidate candidate = weigh(line);
    const std::optional<CutLine> whole = lines_.as_one_column(line);
    if (!whole) return candidate;
    Candidate single = weigh(*whole);
    const bool is_better = single.links.empty() ? candidate.links.empty() && !candidate.fits
                                                : single.links.size() >= candidate.links.size();
    return is_better && single.line.cells.size() == 1 ? single : candidate;
  }

  void search() {
    std::optional<CutLine> above;
    bool first = true;
    for (std::optional<CutLine> line = lines_.next({}); line && line->number <= lines_searched;
         above = std::move(line), line = lines_.next(above->end)) {
      if (line->filled == 0) continue;
      if (line->numbers > 0 && !line->remark && !first_numbers_) first_numbers_ = line;
      // Further down, a line with a number is data, even if it also has a word that is an input's name.
      if (!std::exchange(first, false) && line->numbers > 0) continue;
      Candidate candidate = weigh_both_ways(*line);
      if (!best_ || candidate.score > best_->score) {
        best_ = std::move(candidate);
        best_->above = above;
      } else if (candidate.score == best_->score && line->remark && !first_numbers_ &&
                 !std::ranges::equal(candidate.links, best_->links, {}, &Link::column, &Link::column)) {
        best_->rival = line->number;
      }
    }
  }

  void refuse_doubts(const Candidate& header) const {
    const CutLine& line = header.line;
    if (header.rival != 0) {
      fail(Cause::code,
           "{0}: lines {1} and {2} could each be the header; choose with --header {1} or --header {2}", name_,
           line.number, header.rival);
    }
    // Sorting a file moves its header down among the rows.
    const std::optional<CutLine>& above = header.above;
    if (above && !above->remark && above->end.line == line.number && above->filled == line.filled &&
        std::ranges::all_of(header.links, [&](const Link& link) {
          return link.column < above->filled && to_plain_number(above->cells[link.column], {});
        })) {
      fail(Cause::code,
           "{0}:{1}: this looks like a row of data, but the header is below it; move the header up, or use "
           "--header {2} to leave out all above it",
           name_, above->number, line.number);
    }
  }

  /// With no name to look for, only its cells tell a header from a first row.
  CsvHeader find_for_numbered_columns() const {
    const bool has_words =
        best_ && (!first_numbers_ || (best_->line.number < first_numbers_->number &&
                                      (!best_->line.remark || best_->line.filled == first_numbers_->filled)));
    if (!has_words && !first_numbers_) refuse_empty();
    const CutLine& line = has_words ? best_->line : *first_numbers_;
    if (has_words && (line.remark || !holds_values(line))) return as_header(line);
    // Whole numbers may be headings: years, or those that pandas gives to columns with no name.
    if (line.all_numbers() && !std::ranges::all_of(line.cells, all_digits)) return as_first_row(line);
    fail(Cause::code,
         "{0}:{1}: this line could be the header or a row of data; say which with --header {1} or --header "
         "none",
         name_, line.number);
  }

  bool holds_values(const CutLine& line) const {
    return std::ranges::all_of(choices_, [&](const ColumnChoice& choice) {
      const std::optional<std::size_t> column = numbered_column(choice, line);
      abi::Field field = names_.slots()[choice.slot].field;
      field.offset = 0;
      std::vector<std::byte> value(field.size + sizeof(__int128));
      return column && !parse_value(line.cells[*column], field, value.data());
    });
  }

  CsvHeader take_named_line(std::uint64_t number) const {
    std::optional<CutLine> line = lines_.next({});
    while (line && (number == no_header ? line->remark : line->number < number))
      line = lines_.next(line->end);
    if (number == no_header) {
      if (!line) refuse_empty();
      return as_first_row(*line);
    }
    if (!line || line->number != number || line->filled == 0) {
      fail(Cause::code, "{0}:{1}: --header {1} finds no headings here", name_, number);
    }
    return as_header(weigh_both_ways(*line).line);
  }

  /// R's write.table starts each row with its name, under no heading, and quotes all but numbers.
  bool has_row_names(const CutLine& line, const CutLine& row) const {
    const auto quotes = [](const CutLine& of) {
      return static_cast<std::size_t>(std::ranges::count(of.text, '"'));
    };
    const auto is_numbered = [&](const ColumnChoice& choice) {
      return numbered_column(choice, row).has_value();
    };
    return row.filled == line.cells.size() + 1 && quotes(line) == 2 * line.cells.size() &&
           row.text.starts_with('"') && quotes(row) < 2 * row.filled &&
           std::ranges::none_of(choices_, is_numbered);  // which might count the names or not
  }

  /// Where wider gaps line up the columns, a single space may be inside a cell, as in "Run 1" or "Top Speed".
  void refuse_spaces_in_cells(const CutLine& line, const CutLine& row) const {
    if (line.separator != ' ' || options_.separator || row.all_numbers() || !line.fits(row)) return;
    const std::vector<std::size_t> headings = cells_between_wide_gaps(line);
    const std::vector<std::size_t> cells = cells_between_wide_gaps(row);
    if (headings.size() != cells.size() || headings == cells) return;
    fail(Cause::code,
         "{}:{}: spaces seem both to separate cells and to lie inside them; put quotes around such cells, or "
         "use "
         "--separator space if every space separates",
         name_, row.number);
  }

  CsvHeader as_header(const CutLine& line) const {
    CsvHeader header{line.cells, line.filled, line.separator, line.number, line.end, line.remark};
    const std::optional<CutLine> row = lines_.row_below(line);
    if (!row) return header;
    refuse_spaces_in_cells(line, *row);
    if (has_row_names(line, *row)) {
      header.headings.emplace(header.headings.begin());
      ++header.named;
    } else if (line.text.starts_with("#\t") && row->cells.size() + 1 == line.filled) {
      header.headings.erase(header.headings.begin());  // the sign of a remark, after all
      --header.named;
      header.remarks_expected = true;
    } else if (line.remark && !line.fits(*row)) {
      // numpy.savetxt writes the header as it was given, whatever separates the numbers.
      const std::optional<CutLine> own = lines_.next(row->start);
      if (own && own->all_numbers() && line.fits(*own)) header.separator = own->separator;
    }
    return header;
  }

  static CsvHeader as_first_row(const CutLine& line) {
    return {std::vector<std::string>(line.cells.size()),
            line.filled,
            line.separator,
            line.number,
            line.start,
            true};
  }

  LineCutter lines_;
  const std::string& name_;
  const Names& names_;
  std::span<const ColumnChoice> choices_;
  const CsvOptions& options_;
  std::optional<Candidate> best_;
  std::optional<CutLine> first_numbers_;  // the first line that holds any, and is no remark
};

}  // namespace

CsvHeader find_header(std::string_view text, bool complete, const std::string& name, const Names& names,
                      std::span<const ColumnChoice> choices, const CsvOptions& options) {
  refuse_other_formats(text, name);
  return HeaderFinder(text, complete, name, names, choices, options).find();
}

}  // namespace ferry::cli
