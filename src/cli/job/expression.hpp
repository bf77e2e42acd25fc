// Turns the text of --lua into a source file.
#pragma once

#include <string>

#include "cli/table/arguments/inputs.hpp"
#include "interface/source_file.hpp"

namespace ferry::cli {

inline constexpr const char* expression_function = "integrand";

/// The function's parameters are the names that the inputs give, and any other global that the expression
/// reads and Lua does not define. What `math` holds needs no prefix.
abi::SourceFile file_for_expression(const std::string& expression, const InputOptions& inputs);

}  // namespace ferry::cli
