// Finds a table's header. Knowing which names to expect makes this safe: it is the line that names the most
// inputs.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/table/csv/options.hpp"
#include "cli/table/csv/syntax.hpp"
#include "cli/table/feed.hpp"

namespace ferry::cli {

struct CsvHeader {
  std::vector<std::string> headings;  // each is empty if the table has none
  std::size_t named = 0;              // columns up to the last that has a heading
  char separator = ',';
  std::uint64_t line = 0;
  Cursor data;                    // where the rows start
  bool remarks_expected = false;  // it is a remark itself, or absent, as in gnuplot's and NumPy's files
};

/// `text` is the start of the file `name`, or all of it if `complete`. If no line names an input, the result
/// is the likeliest header, so that the caller can suggest a spelling.
CsvHeader find_header(std::string_view text, bool complete, const std::string& name, const Names& names,
                      std::span<const ColumnChoice> choices, const CsvOptions& options);

}  // namespace ferry::cli
