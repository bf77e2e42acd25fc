// Cuts text into records, and records into cells. This is RFC 4180 with any separator and any line end,
// where cells may be padded, and a quote is special only at the start of a cell.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferry::cli {

struct Record {
  std::string_view text;  // without its line end
  std::uint64_t line;     // where it starts
};

/// Where the next record starts.
struct Cursor {
  std::size_t offset = 0;
  std::uint64_t line = 1;
};

/// The record at the cursor, which then moves past it. Empty if `text` holds no more whole records.
/// `complete` says that no text will follow.
std::optional<Record> next_record(std::string_view text, bool complete, char separator, Cursor& cursor);

/// The cells of one record, without padding and quotes. Reusing the object saves allocations.
class Cells {
 public:
  /// A space as separator stands for any run of spaces and tabs. Returns false if a quote is not closed, or
  /// text follows it; the cells before that one are then kept.
  bool split(std::string_view record, char separator);

  std::size_t size() const { return cells_.size(); }
  std::string_view operator[](std::size_t index) const { return cells_[index]; }
  auto begin() const { return cells_.begin(); }
  auto end() const { return cells_.end(); }

  /// The number of cells up to the last that is not empty.
  std::size_t filled() const;

 private:
  std::string_view unescape(std::string_view quoted);

  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
};

}  // namespace ferry::cli
