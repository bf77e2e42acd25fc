// Writes random C items that have no undefined behaviour and always end.
#pragma once

#include <string>

namespace ferry::test {

/// How many to try. FERRY_RANDOM_FUNCTIONS sets it.
unsigned count_random_functions();

/// `ITEM(name)`, with helpers of its own. It mixes values that are the same for all items with ones that
/// are not, in branches, switches, loops, jumps, local arrays and calls.
std::string random_function(const std::string& name, unsigned seed);

/// A shorter item for inputs/places.h. Under conditions and in loops it reads and overwrites its own places
/// in memory, by name, through aliases, as parts of structs and in calls.
std::string random_memory_function(const std::string& name, unsigned seed);

}  // namespace ferry::test
