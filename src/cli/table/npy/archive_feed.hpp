#pragma once

#include <memory>
#include <string>

#include "cli/table/feed.hpp"
#include "cli/table/input_file.hpp"

namespace ferry::cli {

/// Streams an .npz archive as a table whose columns are its arrays, or their fields.
std::unique_ptr<Feed> open_npz(const std::string& path, const Names& names);

/// The array of an archive that is meant for one input: the only one, or the one with its name.
InputFile open_npz_array(const std::string& path, const Names& names, const Target& target);

}  // namespace ferry::cli
