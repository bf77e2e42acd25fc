// A file that supplies rows, and how its columns are paired with a function's inputs.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/table/names.hpp"
#include "cli/table/rows.hpp"

namespace ferry::cli {

/// The file's column `column` feeds the slot `slot`.
struct Link {
  std::size_t column;
  std::size_t slot;
};

/// `--column`: the column that feeds a slot, by its heading or its number.
struct ColumnChoice {
  std::size_t slot;
  std::string column;
};

/// The index of the one column that a choice names, if the file has it.
std::optional<std::size_t> find_column(std::span<const std::string> headings, const ColumnChoice& choice);

/// Pairs each slot with the heading that fits it best. Other headings are ignored, but one that fits two
/// slots, or two that fit one, are refused. `taken` slots need no column, so they cause no refusal. `place`
/// starts the messages.
std::vector<Link> link_columns(std::span<const std::string> headings, const Names& names,
                               std::span<const ColumnChoice> choices, const std::vector<bool>& taken,
                               const std::string& place);

class Feed {
 public:
  Feed() = default;
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  virtual ~Feed() = default;

  virtual const std::string& name() const = 0;
  virtual const std::vector<std::string>& headings() const = 0;
  /// Where the headings are, for messages.
  virtual std::string heading_place() const { return name(); }

  /// Says which columns to read. `slots` must outlive the feed.
  virtual void connect(std::vector<Link> links, std::span<const Slot> slots) = 0;

  /// Fills the linked slots of the first `wanted` rows. Returns fewer only at the end of the file.
  virtual std::size_t read(Rows& rows, std::size_t wanted) = 0;

  /// Where a row of the latest `read` came from: "options.csv:12".
  virtual std::string place(std::size_t row) const = 0;

  /// How many rows the file has, perhaps estimated from those read. Empty for a stream.
  virtual std::optional<double> expected_rows() const = 0;
};

}  // namespace ferry::cli
