// What can be told from a function's bytecode alone.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "frontend/lua/live/bytecode.hpp"

namespace ferry::lua {

/// The instructions that jumps lead to.
std::set<int> jump_targets(const Prototype& prototype);

/// The registers that closures share with the function, because something assigns to them.
std::set<int> shared_registers(const Prototype& prototype);

/// The fields that the table made at `pc` is sure to be given before anything can read it.
std::vector<std::string> constructor_fields(const Prototype& prototype, int pc);

/// The registers whose tables are given a value under the loop's variable in every turn of the numeric loop
/// that starts at `pc`, which is left only at its end.
std::vector<int> tables_filled_by_loop(const Prototype& prototype, int pc);

}  // namespace ferry::lua
