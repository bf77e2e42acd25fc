#include "cli/table/csv_feed.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cli/table/csv_header.hpp"
#include "cli/table/input_file.hpp"
#include "cli/table/parallel.hpp"
#include "cli/table/text.hpp"
#include "cli/table/value.hpp"

namespace ferry::cli {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{4} << 20;
constexpr std::size_t longest_record = std::size_t{16} << 20;

bool names_a_percentage(std::string_view heading) {
  const std::string lower = lower_case(heading);
  return std::ranges::any_of(std::array{"%", "pct", "percent"},
                             [&](const char* word) { return lower.find(word) != lower.npos; });
}

bool is_totals_label(std::string_view cell) {
  constexpr std::array<std::string_view, 9> labels = {"total", "totals", "subtotal", "grand total", "sum",
                                                      "summe", "gesamt", "totale",   "totaal"};
  drop_suffix(cell, ":");
  return std::ranges::any_of(labels, [&](std::string_view label) { return same_letters(cell, label); });
}

Problem parse_cell(std::string_view cell, const abi::Field& field, Notation notation, std::byte* element) {
  if (field.kind == abi::Field::text) return parse_value(cell, field, element);
  cell = trimmed(cell);
  const bool may_be_plain = is_point(notation.decimal) || cell.find('.') == cell.npos;
  if (may_be_plain && !parse_value(cell, field, element)) return {};
  std::optional<PlainNumber> number = to_plain_number(cell, notation);
  if (!number) return parse_value(cell, field, element);
  return number->problem ? std::move(number->problem) : parse_value(number->text, field, element);
}

/// One thread cuts a chunk of the file into records; all threads then parse them.
class CsvFeed final : public Feed {
 public:
  CsvFeed(const std::string& path, const Names& names, std::span<const ColumnChoice> choices,
          CsvOptions options)
      : file_(path), options_(std::move(options)) {
    refill();
    header_ = find_header(text_, complete_, name(), names, choices, options_);
    cursor_ = header_.data;
  }

  const std::string& name() const override { return file_.name(); }
  const std::vector<std::string>& headings() const override { return header_.headings; }
  std::string heading_place() const override { return at_line(header_.line); }
  std::string place(std::size_t row) const override { return at_line(lines_[row]); }

  void connect(std::vector<Link> links, std::span<const Slot> slots) override {
    for (const Link& link : links) columns_.push_back({link.column, &slots[link.slot]});
    const Decimal decimal = options_.decimal ? *options_.decimal : infer_decimal_mark();
    for (Column& column : columns_) {
      const bool doubtful = names_a_percentage(header_.headings[column.index]);
      column.notation = {decimal, options_.percent.value_or(doubtful ? Percent::unknown : Percent::fraction)};
    }
  }

  std::size_t read(Rows& rows, std::size_t wanted) override {
    lines_.clear();
    while (lines_.size() < wanted) {
      const std::size_t first_row = lines_.size();
      collect_records(cursor_, wanted - first_row);
      if (records_.empty() && complete_) break;
      if (records_.empty()) refill();
      for (const Record& record : records_) lines_.push_back(record.line);
      for_each_block(records_.size(), rows_per_block, [&](std::size_t begin, std::size_t end) {
        Cells cells;
        for (std::size_t i = begin; i < end; ++i) parse_record(records_[i], cells, rows, first_row + i);
      });
    }
    rows_read_ += lines_.size();
    return lines_.size();
  }

  std::optional<double> expected_rows() const override {
    const std::optional<double> size = file_.expected_size();
    if (!size) return std::nullopt;
    return static_cast<double>(rows_read_) * *size / static_cast<double>(discarded_ + cursor_.offset);
  }

 private:
  struct Column {
    std::size_t index;
    const Slot* slot;
    Notation notation;
  };

  std::string at_line(std::uint64_t line) const { return fmt::format("{}:{}", name(), line); }

  void refill() {
    discarded_ += cursor_.offset;
    text_.erase(0, std::exchange(cursor_.offset, 0));
    if (text_.size() > longest_record) {
      fail(Cause::code, "{}: this row is longer than {} MiB; is a quote left open?", at_line(cursor_.line),
           longest_record >> 20);
    }
    complete_ = !file_.append_to(text_, chunk_bytes);
  }

  /// Lists up to `limit` records that hold data, from the text already read.
  void collect_records(Cursor& cursor, std::size_t limit) {
    records_.clear();
    Cells cells;
    while (records_.size() < limit) {
      const std::optional<Record> record = next_record(text_, complete_, header_.separator, cursor);
      if (!record) break;
      if (holds_data(*record, cells)) records_.push_back(*record);
    }
  }

  bool holds_data(const Record& record, Cells& cells) const {
    if (std::ranges::count(options_.skipped_lines, record.line)) return false;
    if (!record.text.empty() && is_digit(record.text[0])) return true;
    // In a table of one column, this is how programs write an empty cell, as opposed to a blank line.
    if (header_.headings.size() == 1 && record.text == "\"\"") return true;
    if (record.text == "```" || record.text == "\x1a") return false;  // Markdown's and DOS's end marks
    if (!cells.split(record.text, header_.separator)) return true;
    if (cells.filled() == 0) return false;
    if (record.text.starts_with("# ") && (header_.named == 1 || cells.size() != header_.named)) return false;
    return options_.totals != Totals::skip || !totals_label(cells);
  }

  /// The first cell that is not empty, if it announces totals and is not a value of a text input.
  std::optional<std::string_view> totals_label(const Cells& cells) const {
    const auto first = std::ranges::find_if(cells, [](std::string_view cell) { return !cell.empty(); });
    if (first == cells.end() || !is_letter(first->front()) || !is_totals_label(*first)) return std::nullopt;
    const auto column = std::ranges::find(columns_, first - cells.begin(), &Column::index);
    if (column == columns_.end()) return *first;
    const abi::Field& field = column->slot->field;
    return field.kind == abi::Field::text || !field.enumerators.empty() ? std::nullopt
                                                                        : std::optional(*first);
  }

  /// Lets the cells that can be read in only one way decide for those that can be read in two.
  Decimal infer_decimal_mark() {
    constexpr std::size_t rows_sampled = 10000;
    constexpr std::size_t enough_votes = 100;
    Cursor cursor = cursor_;
    collect_records(cursor, rows_sampled);
    std::size_t points = 0;
    std::size_t commas = 0;
    Cells cells;
    for (const Record& record : records_) {
      cells.split(record.text, header_.separator);
      for (const Column& column : columns_) {
        if (column.index >= cells.size() || column.slot->field.kind == abi::Field::text) continue;
        const Decimal mark = decimal_mark_of(cells[column.index]);
        points += mark == Decimal::point ? 1 : 0;
        commas += mark == Decimal::comma ? 1 : 0;
      }
      if (points + commas >= enough_votes) break;
    }
    // Spreadsheets separate with semicolons just where the comma is the decimal mark.
    const bool semicolons = header_.separator == ';';
    if (points + commas == 0) return semicolons ? Decimal::unknown : Decimal::presumed_point;
    if (commas > points) return semicolons ? Decimal::comma : Decimal::presumed_comma;
    return Decimal::point;
  }

  void parse_record(const Record& record, Cells& cells, Rows& rows, std::size_t row) const {
    if (!cells.split(record.text, header_.separator)) {
      fail(Cause::code, "{}: column {}: a quote is not closed, or text follows it", at_line(record.line),
           cells.size() + 1);
    }
    if (const std::optional<std::string_view> label = options_.totals ? std::nullopt : totals_label(cells)) {
      fail(Cause::code,
           "{}: {} looks like a row of totals; use --totals skip, or --totals keep if it is data",
           at_line(record.line), in_quotes(*label));
    }
    // A missing or an extra cell may have shifted the others, so even an unused column must be there.
    if (cells.size() < header_.named ||
        (cells.size() > header_.headings.size() && cells.filled() > header_.named)) {
      refuse_width(record, cells);
    }
    for (const Column& column : columns_) {
      const std::string_view cell = column.index < cells.size() ? cells[column.index] : "";
      const Slot& slot = *column.slot;
      if (const Problem problem =
              parse_cell(cell, slot.field, column.notation, rows.element(slot.array, row))) {
        refuse_cell(record, cells, column, cell, *problem);
      }
    }
  }

  static std::string skip_hint(const Record& record) {
    return fmt::format("; if the line is not data, leave it out with --skip-line {}", record.line);
  }

  [[noreturn]] void refuse_width(const Record& record, const Cells& cells) const {
    std::string hint = skip_hint(record);
    if (cells.size() > header_.named && header_.separator == ',') {
      hint = header_.named == 1 ? "; if the comma is part of a number, use --decimal comma or --separator ';'"
                                : "; a value with a comma in it needs quotes";
    }
    fail(Cause::code, "{}: this row has {}, but the header on line {} has {}{}", at_line(record.line),
         counted(cells.size(), "cell"), header_.line, header_.named, hint);
  }

  [[noreturn]] void refuse_cell(const Record& record, const Cells& cells, const Column& column,
                                std::string_view cell, const std::string& problem) const {
    const bool has_numbers = std::ranges::any_of(
        cells, [](std::string_view text) { return to_plain_number(text, {}).has_value(); });
    fail(Cause::code, "{}: column {} ({}): {}{}", at_line(record.line), column.index + 1,
         in_quotes(header_.headings[column.index]),
         trimmed(cell).empty() ? "the cell is empty" : fmt::format("{} {}", in_quotes(cell), problem),
         has_numbers ? "" : skip_hint(record));
  }

  TextFile file_;
  CsvOptions options_;
  CsvHeader header_;
  std::vector<Column> columns_;
  std::string text_;       // a window on the file
  bool complete_ = false;  // the window reaches the file's end
  Cursor cursor_;
  std::uint64_t discarded_ = 0;  // bytes before the window
  std::uint64_t rows_read_ = 0;
  std::vector<Record> records_;
  std::vector<std::uint64_t> lines_;  // of the latest read's rows
};

}  // namespace

std::unique_ptr<Feed> open_csv(const std::string& path, const Names& names,
                               std::span<const ColumnChoice> choices, const CsvOptions& options) {
  return std::make_unique<CsvFeed>(path, names, choices, options);
}

}  // namespace ferry::cli
