#pragma once

#include <memory>
#include <span>
#include <string>

#include "cli/table/csv/options.hpp"
#include "cli/table/feed.hpp"

namespace ferry::cli {

/// Streams a table in bounded memory. Whatever could be read in two ways is refused, with the option that
/// settles it.
std::unique_ptr<Feed> open_csv(const std::string& path, const Names& names,
                               std::span<const ColumnChoice> choices, const CsvOptions& options);

}  // namespace ferry::cli
