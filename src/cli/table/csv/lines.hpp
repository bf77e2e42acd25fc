// Cuts the lines at the top of a table into cells, before its separator is known.
//
// The names of the inputs play no part in choosing a separator: a wrong one can name more of them, as spaces
// do in "Sample<tab>Mass (kg)". The row below decides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/table/csv/options.hpp"
#include "cli/table/csv/syntax.hpp"

namespace ferry::cli {

struct CutLine {
  std::vector<std::string> cells;
  std::size_t filled = 0;   // cells up to the last that is not empty
  std::size_t numbers = 0;  // cells that hold one
  char separator = ',';
  bool remark = false;  // it starts with '#', which is left out
  std::string_view text;
  std::uint64_t number = 0;
  Cursor start;
  Cursor end;

  bool all_numbers() const { return numbers == filled; }
  /// Whether `row` has the width of a row under this header.
  bool fits(const CutLine& row) const {
    return row.cells.size() >= filled && (row.cells.size() <= cells.size() || row.filled <= filled);
  }
};

class LineCutter {
 public:
  /// `text` is the start of a file, or all of it if `complete`.
  LineCutter(std::string_view text, bool complete, const CsvOptions& options);

  /// The first line from the cursor that holds anything, cut by the separator that suits it.
  std::optional<CutLine> next(Cursor cursor) const;
  /// The first line below `line` that may be data, cut in the same way.
  std::optional<CutLine> row_below(const CutLine& line) const;
  /// A line that spaces cut, as the heading of a single column. Empty if the user chose spaces.
  std::optional<CutLine> as_one_column(const CutLine& line) const;

 private:
  std::optional<CutLine> cut(Cursor cursor, char separator) const;
  char separator_of_one_column() const { return options_.decimal == Decimal::comma ? ';' : ','; }

  std::string_view text_;
  bool complete_;
  const CsvOptions& options_;
  std::optional<char> declared_;  // by Excel's first line "sep=;"
  std::optional<char> separator_;
};

}  // namespace ferry::cli
