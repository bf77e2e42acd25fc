// One fuzz target for each parser that ferry wrote. A target may refuse its input with a ferry::Error, which
// it catches. It throws std::logic_error if a property does not hold. It uses files in the current folder.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace ferry::fuzz {

/// Returns whether the parser accepted the input.
using Target = bool (*)(std::string_view input);

/// By name. The folder inputs/NAME holds the seeds, and the inputs that once failed.
const std::map<std::string, Target>& targets();

}  // namespace ferry::fuzz
