#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cli/table/notation.hpp"

namespace ferry::cli {

enum class Totals { skip, keep };

/// The user's answers to what a table leaves in doubt.
struct CsvOptions {
  std::optional<char> separator;
  std::optional<Decimal> decimal;
  std::optional<Percent> percent;
  std::optional<Totals> totals;
  std::vector<std::uint64_t> skipped_lines;
};

}  // namespace ferry::cli
