// Turns --in, --set and --range into rows of arguments.
//
// Files are read side by side, row for row. Each such row is then repeated for every point of the grid that
// the ranges make, and the last range changes fastest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/table/arguments/range.hpp"
#include "cli/table/csv/options.hpp"
#include "cli/table/feed.hpp"
#include "cli/table/names.hpp"
#include "cli/table/rows.hpp"
#include "interface/signature.hpp"

namespace ferry::cli {

/// As the user typed them.
struct InputOptions {
  std::vector<std::string> files;    // FILE or NAME=FILE
  std::vector<std::string> values;   // NAME=VALUE
  std::vector<std::string> ranges;   // NAME=FROM:TO:COUNT
  std::vector<std::string> columns;  // NAME=COLUMN
  std::vector<std::string> limits;   // NAME=FROM:TO, for variables of integration
  CsvOptions csv;
};

/// The FILE of `--in FILE` or `--in NAME=FILE`.
std::string path_of_input(const std::string& text);

/// Where a parameter gets its values.
enum class Supply {
  none,      // nowhere: it is an output
  constant,  // from --set alone
  varying,
};

/// A variable of integration. Its slot is left zero.
struct Variable {
  Slot slot;
  double from;
  double to;
};

class Inputs {
 public:
  /// Opens the files. Fails unless every parameter is wholly supplied, or is writable and not supplied at
  /// all.
  Inputs(const abi::Signature& signature, const InputOptions& options);

  const std::vector<Slot>& slots() const { return names_.slots(); }
  Supply supply(std::size_t parameter) const { return supplies_[parameter]; }
  /// The slots that differ from row to row, in the order of the parameters.
  const std::vector<Slot>& varying() const { return varying_; }
  const std::vector<Variable>& variables() const { return variables_; }
  /// The bytes that one row takes in `make_rows`.
  std::size_t row_bytes() const;

  Rows make_rows(std::size_t capacity) const;

  /// Fills up to `wanted` rows, and returns how many: 0 once all have been read.
  std::size_t read(Rows& rows, std::size_t wanted);

  /// A row of the latest read, for a message: "options.csv:12 (spot=42, strike=40)".
  std::string describe(const Rows& rows, std::size_t row) const;

  /// Exact or estimated; empty for a stream.
  std::optional<double> expected_rows() const;

 private:
  /// What supplies a slot.
  struct Origin {
    std::string flag;  // empty if nothing does
    bool constant = false;
    bool overrides_tables = false;
  };
  struct Assignment {
    const Target& target;
    std::string value;
    std::string flag;
  };

  Assignment parse_assignment(const std::string& option, const std::string& text) const;
  void claim(const Target& target, const Origin& origin);
  void add_value(const Assignment& assignment);
  void add_range(const Assignment& assignment);
  void add_variable(const Assignment& assignment);
  void add_array(const Assignment& assignment);
  void add_table(std::unique_ptr<Feed> feed);
  void check_choices() const;
  void settle_supplies(const abi::Signature& signature);
  [[noreturn]] void refuse_missing(const std::vector<std::size_t>& missing) const;
  std::size_t read_files(Rows& rows, std::size_t wanted);

  Names names_;
  std::vector<ArrayShape> shapes_;
  Rows constants_;  // one row, with the values of --set
  std::vector<Origin> origins_;
  std::vector<ColumnChoice> choices_;
  std::vector<Supply> supplies_;
  std::vector<Slot> varying_;
  std::vector<std::unique_ptr<Feed>> feeds_;
  const Feed* table_ = nullptr;  // the last feed whose columns have names
  std::vector<Variable> variables_;
  std::vector<Range> ranges_;
  std::uint64_t grid_size_ = 1;

  // With a grid, rows of the files wait here to be repeated.
  std::optional<Rows> staged_;
  std::uint64_t staged_end_ = 0;   // staged rows times the grid's size
  std::uint64_t batch_start_ = 0;  // on the same scale
  std::uint64_t batch_end_ = 0;
  std::uint64_t file_rows_read_ = 0;
};

}  // namespace ferry::cli
