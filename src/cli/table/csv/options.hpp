#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cli/table/csv/notation.hpp"

namespace ferry::cli {

enum class Totals { skip, keep };
enum class EmptyRows { skip, refuse };

inline constexpr std::uint64_t no_header = 0;

/// The user's answers to what a table leaves in doubt.
struct CsvOptions {
  std::optional<char> separator;
  std::optional<Decimal> decimal;
  std::optional<Percent> percent;
  std::optional<Totals> totals;
  std::vector<std::uint64_t> skipped_lines;
  std::optional<std::uint64_t> header_line;
  std::optional<EmptyRows> empty_rows;  // without an answer they are skipped, with a note
};

}  // namespace ferry::cli
