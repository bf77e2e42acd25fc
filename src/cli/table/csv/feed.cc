#include "cli/table/csv/feed.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cli/table/csv/header.hpp"
#include "cli/table/csv/totals.hpp"
#include "cli/table/input_file.hpp"
#include "cli/table/parallel.hpp"
#include "cli/table/text.hpp"
#include "cli/table/value.hpp"

namespace ferry::cli {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{4} << 20;
constexpr std::size_t longest_record = std::size_t{16} << 20;

double number_in(const abi::Field& field, const std::byte* element) {
  if (field.kind != abi::Field::floating || field.size != sizeof(double)) {
    return static_cast<double>(load_number(field, element));
  }
  double number = 0;
  std::memcpy(&number, element + field.offset, sizeof number);
  return number;
}

bool holds_words(const abi::Field& field) {
  return field.kind == abi::Field::text || !field.enumerators.empty();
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
      const abi::Field& field = column.slot->field;
      if (holds_words(field) || field.kind == abi::Field::boolean || field.kind == abi::Field::character)
        continue;
      quantities_.push_back(column.slot);
      label_columns_ = std::min(quantities_.size() == 1 ? most_label_columns : label_columns_, column.index);
    }
    totals_ = TotalsFinder(quantities_.size());
  }

  std::size_t read(Rows& rows, std::size_t wanted) override {
    lines_.clear();
    while (lines_.size() < wanted && seek_data()) {
      const std::size_t first_row = lines_.size();
      collect_records(wanted - first_row);
      findings_.assign(records_.size(), {});
      for_each_block(records_.size(), rows_per_block, [&](std::size_t begin, std::size_t end) {
        Cells cells;
        for (std::size_t i = begin; i < end; ++i)
          findings_[i] = examine(records_[i], cells, rows, first_row + i);
      });
      keep_data(rows, first_row);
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

  enum class Kind { data, empty, doubtful_remark, other };
  /// What the parallel pass learns about whether a row holds totals.
  struct Finding {
    TotalsSign sign = TotalsSign::none;
    bool parsed = true;
    std::uint8_t labels = 0;  // a bit for each column left of the numbers that is not empty
  };
  static constexpr std::size_t most_label_columns = 8;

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

  /// Moves to the next row of data, and returns false if there is none. This may replace the text.
  bool seek_data() {
    Cells cells;
    for (Cursor next = cursor_;; cursor_ = next) {
      if (const std::optional<Record> record = next_record(text_, complete_, header_.separator, next)) {
        if (admit(*record, cells)) return true;
      } else if (complete_) {
        return false;
      } else {
        refill();
        next = cursor_;
      }
    }
  }

  /// Lists up to `limit` records that hold data, from the text already read.
  void collect_records(std::size_t limit) {
    records_.clear();
    Cells cells;
    while (records_.size() < limit) {
      const std::optional<Record> record = next_record(text_, complete_, header_.separator, cursor_);
      if (!record) break;
      if (admit(*record, cells)) records_.push_back(*record);
    }
  }

  /// Whether the record is data.
  bool admit(const Record& record, Cells& cells) {
    const Kind kind = kind_of(record, cells);
    if (kind == Kind::doubtful_remark) {
      fail(Cause::code,
           "{}: this line starts with '#', so it could be a remark or a row; leave it out with --skip-line "
           "{}, or "
           "put its first cell in quotes",
           at_line(record.line), record.line);
    }
    if (kind == Kind::empty) empty_line_ = std::min(empty_line_, record.line);
    return kind == Kind::data;
  }

  void report_empty_row() {
    if (options_.empty_rows == EmptyRows::refuse) {
      fail(Cause::code,
           "{}: this row is empty, and without it the later rows would not line up; fill it in, or use "
           "--empty-rows skip",
           at_line(empty_line_));
    }
    say(fmt::format("{}: this row is empty, so it has no result, nor has any other like it",
                    at_line(empty_line_)));
    options_.empty_rows = EmptyRows::skip;
  }

  Kind kind_of(const Record& record, Cells& cells) const {
    if (std::ranges::count(options_.skipped_lines, record.line)) return Kind::other;
    if (!record.text.empty() && is_digit(record.text[0])) return Kind::data;
    const bool one_column = header_.headings.size() == 1;
    // In a table of one column, this is how programs write an empty cell. Spreadsheets leave a blank line.
    if (one_column && record.text == "\"\"") return Kind::data;
    if (record.text == "```" || record.text == "\x1a") return Kind::other;  // Markdown's and DOS's end marks
    const bool is_cut = cells.split(record.text, header_.separator);
    if (is_cut && cells.filled() == 0) return one_column || cells.size() > 1 ? Kind::empty : Kind::other;
    const std::string_view text = trimmed(record.text);
    if (!text.starts_with('#') || (is_cut && cells[0].empty())) return Kind::data;
    return kind_of_marked(text, is_cut ? cells.filled() : 0, cells.size());
  }

  /// A '#' starts remarks, but also labels such as "#12" and a spreadsheet's "#N/A".
  Kind kind_of_marked(std::string_view text, std::size_t filled, std::size_t size) const {
    const bool spaced = header_.separator == ' ';
    const bool set_apart = text == "#" || text.starts_with("# ");
    if (text.starts_with("#N/A")) return Kind::data;
    if (spaced && (set_apart || header_.remarks_expected)) return Kind::other;
    if (header_.named == 1) return set_apart ? Kind::other : Kind::data;
    if (size == 1 || (set_apart && filled <= 1)) return Kind::other;
    if (!set_apart && !spaced && !header_.remarks_expected) return Kind::data;
    return size >= header_.named && filled <= header_.named ? Kind::doubtful_remark : Kind::other;
  }

  /// The cell that most suggests totals. What a text input takes needs the numbers to agree.
  std::pair<TotalsSign, std::string_view> totals_label(const Cells& cells) const {
    std::pair<TotalsSign, std::string_view> best;
    bool leads = true;
    for (std::size_t index = 0; index < cells.size(); ++index) {
      if (cells[index].empty()) continue;
      TotalsSign sign = totals_sign(cells[index], std::exchange(leads, false));
      if (sign <= best.first) continue;
      const auto column = std::ranges::find(columns_, index, &Column::index);
      if (column != columns_.end() && holds_words(column->slot->field)) sign = TotalsSign::mention;
      best = {sign, cells[index]};
    }
    return best;
  }

  /// Parses a record. Totals often leave cells empty, so a row with their label is not refused yet.
  Finding examine(const Record& record, Cells& cells, Rows& rows, std::size_t row) const {
    if (!cells.split(record.text, header_.separator)) {
      fail(Cause::code, "{}: column {}: a quote is not closed, or text follows it", at_line(record.line),
           cells.size() + 1);
    }
    Finding finding;
    if (options_.totals != Totals::keep) finding.sign = totals_label(cells).first;
    for (std::size_t index = 0; index < std::min(label_columns_, cells.size()); ++index) {
      if (!cells[index].empty()) finding.labels |= 1U << index;
    }
    try {
      parse_record(record, cells, rows, row);
    } catch (const Error&) {
      if (finding.sign < TotalsSign::phrase) throw;
      finding.parsed = false;
    }
    return finding;
  }

  /// Lists the parsed rows that are not totals, and closes the gaps that totals leave.
  void keep_data(Rows& rows, std::size_t first_row) {
    std::vector<double> numbers(quantities_.size());
    std::string last_text;
    for (std::size_t i = 0; i < records_.size(); ++i) {
      Record record = records_[i];
      const std::size_t row = first_row + i;
      if (options_.totals != Totals::keep) {
        const bool ends_batch = i + 1 == records_.size();
        if (ends_batch) record.text = last_text = record.text;
        for (std::size_t k = 0; k < numbers.size(); ++k) {
          numbers[k] = number_in(quantities_[k]->field, rows.element(quantities_[k]->array, row));
        }
        if (is_totals(record, findings_[i], numbers, ends_batch && !seek_data(), rows, row)) continue;
      }
      for (std::size_t k = 0; row != lines_.size() && k < columns_.size(); ++k) {
        const Slot& slot = *columns_[k].slot;
        copy_value(slot.field, rows.element(slot.array, row), slot.field,
                   rows.element(slot.array, lines_.size()));
      }
      if (record.line > empty_line_ && options_.empty_rows != EmptyRows::skip) report_empty_row();
      lines_.push_back(record.line);
    }
  }

  /// Fails if it is, unless such rows are to be skipped.
  bool is_totals(const Record& record, Finding finding, std::span<double> numbers, bool last, Rows& rows,
                 std::size_t row) {
    const bool lacks_label = (std::exchange(labels_above_, finding.labels) & ~finding.labels) != 0;
    if (lacks_label) finding.sign = std::max(finding.sign, TotalsSign::gap);
    if (!finding.parsed) std::ranges::fill(numbers, 0.0);
    const bool found = totals_.is_totals(numbers, finding.sign, last);
    if (found ? options_.totals == Totals::skip : finding.parsed) return found;
    Cells cells;
    cells.split(record.text, header_.separator);
    if (!found) parse_record(record, cells, rows, row);  // fails as it did before
    const auto [sign, label] = totals_label(cells);
    fail(Cause::code, "{}: {} looks like a row of totals; use --totals skip, or --totals keep if it is data",
         at_line(record.line),
         sign == TotalsSign::none ? "this is the sum of the rows above, and" : in_quotes(label));
  }

  /// Lets the cells that can be read in only one way decide for those that can be read in two.
  Decimal infer_decimal_mark() {
    constexpr std::size_t rows_sampled = 10000;
    constexpr std::size_t enough_votes = 100;
    Cursor cursor = cursor_;
    std::size_t points = 0;
    std::size_t commas = 0;
    Cells cells;
    for (std::size_t sampled = 0; sampled < rows_sampled; ++sampled) {
      const std::optional<Record> record = next_record(text_, complete_, header_.separator, cursor);
      if (!record) break;
      if (kind_of(*record, cells) != Kind::data) continue;
      cells.split(record->text, header_.separator);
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

  void parse_record(const Record& record, const Cells& cells, Rows& rows, std::size_t row) const {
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
    if (cells.size() == 1 && header_.named > 1) {
      hint = fmt::format("; it lacks the separator {}{}", in_quotes({&header_.separator, 1}), hint);
    }
    const bool has_header = header_.data.line != header_.line;
    if (has_header && cells.size() == header_.named + 1 &&
        (header_.separator == ' ' || header_.separator == '\t')) {
      hint = "; a value with a space in it needs quotes, and a first column of row names needs a heading";
    }
    fail(Cause::code, "{}: this row has {}, but {}line {} has {}{}", at_line(record.line),
         counted(cells.size(), "cell"), has_header ? "the header on " : "", header_.line, header_.named,
         hint);
  }

  [[noreturn]] void refuse_cell(const Record& record, const Cells& cells, const Column& column,
                                std::string_view cell, const std::string& problem) const {
    const bool has_numbers = std::ranges::any_of(
        cells, [](std::string_view text) { return to_plain_number(text, {}).has_value(); });
    const std::string& heading = header_.headings[column.index];
    fail(Cause::code, "{}: column {}{}: {}{}", at_line(record.line), column.index + 1,
         heading.empty() ? "" : " (" + in_quotes(heading) + ")",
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
  std::vector<Finding> findings_;          // one for each of those
  std::uint64_t empty_line_ = UINT64_MAX;  // the first, which matters only if data follows
  std::vector<const Slot*> quantities_;    // the inputs that could be added up
  std::size_t label_columns_ = 0;
  std::uint8_t labels_above_ = 0;
  TotalsFinder totals_;
  std::vector<std::uint64_t> lines_;  // of the latest read's rows
};

}  // namespace

std::unique_ptr<Feed> open_csv(const std::string& path, const Names& names,
                               std::span<const ColumnChoice> choices, const CsvOptions& options) {
  return std::make_unique<CsvFeed>(path, names, choices, options);
}

}  // namespace ferry::cli
