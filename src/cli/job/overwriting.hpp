// Keeps a command from writing over what it reads.
#pragma once

#include <span>
#include <string>

#include "cli/job/request.hpp"

namespace ferry::cli {

/// Fails if an output is a source, a table, a library or one of `also_read`, by any spelling or link, or if
/// two outputs are one file. Empty paths in `also_written` are ignored.
void refuse_overwriting(const Request& request, std::span<const std::string> also_read = {},
                        const std::vector<std::string>& also_written = {});

/// The same for a compiler's arguments, of which -o and -MF name outputs.
void refuse_overwriting(std::span<char* const> compiler_arguments);

}  // namespace ferry::cli
