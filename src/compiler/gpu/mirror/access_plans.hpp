// Decides, for each access of a GPU kernel, which memory it is in and how it is checked.
#pragma once

#include "compiler/gpu/mirror/sweeps.hpp"
#include "compiler/item/accesses.hpp"

namespace ferry::compiler {

enum class Memory { local, mirror, either };

struct AccessPlan {
  Access access;
  Memory memory;
  bool unchecked = false;
  bool aligned = false;                   // it needs no test of that
  std::optional<abi::Expression> anchor;  // for an unchecked access in a loop, a fixed address near it
  std::optional<Sweep> sweep;             // if it is checked before its loop
  unsigned window = 0;
};

/// Adds their ranges and guards to the recipe.
std::vector<AccessPlan> plan_accesses(Job& job);

}  // namespace ferry::compiler
