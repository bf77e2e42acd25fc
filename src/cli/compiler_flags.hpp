// The flags of a C compiler among a command's arguments, which the parser of ferry's own flags cannot read.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/job/request.hpp"

namespace ferry::cli {

/// Whether a word is one of ferry's own flags, and the next its value, as in --lua -math.pi.
using TakesValue = std::function<bool(const std::string&)>;

/// Moves -march=, -ffp-contract= and their kin from the words to the request.
void take_arithmetic_flags(std::vector<std::string>& words, const TakesValue& takes_value, Request& request);

/// The same for whatever a Makefile gives a compiler. `build` decides optimisation, debugging and warnings
/// for itself, so those flags are dropped.
void take_build_flags(std::vector<std::string>& words, const TakesValue& takes_value, Request& request);

}  // namespace ferry::cli
