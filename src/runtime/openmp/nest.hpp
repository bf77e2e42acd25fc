// Decides from the addresses whether the turns of a loop's inner loops may be items too.
#pragma once

#include <optional>

#include "format/openmp.hpp"

namespace ferry::runtime::openmp {

/// How many turns the closure's `limit` of iterations have, if they are independent and worth parting.
std::optional<std::uint64_t> count_independent_turns(const abi::openmp::Nest& nest,
                                                     abi::openmp::Closure& closure);

}  // namespace ferry::runtime::openmp
