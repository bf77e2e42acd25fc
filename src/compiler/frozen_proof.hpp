// Finds the frozen loads (specialise.hpp) that the loop may overwrite.
#pragma once

#include <vector>

#include "compiler/specialise.hpp"

namespace ferry::compiler {

/// For the CPU. A write is harmless if it goes to the item's own memory, if its type differs from the load's,
/// or if its range is known, in which case the range joins the recipe and each launch compares the two.
std::vector<abi::Address> find_unproved_loads(Job& job, const std::vector<FrozenLoad>& loads);

}  // namespace ferry::compiler
