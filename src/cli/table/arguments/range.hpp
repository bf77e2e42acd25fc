#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "cli/table/rows.hpp"

namespace ferry::cli {

/// Evenly spaced values for one slot, both ends included.
class Range {
 public:
  /// `text` is FROM:TO:COUNT. Refuses a range with any value that the slot cannot hold. `flag` starts the
  /// messages.
  Range(std::string_view text, Slot slot, const std::string& flag);

  std::uint64_t count() const { return count_; }
  void store(std::uint64_t index, Rows& rows, std::size_t row) const;

 private:
  long double value(std::uint64_t index) const;

  Slot slot_;
  std::string from_text_;
  std::string to_text_;
  long double from_ = 0;
  long double to_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace ferry::cli
