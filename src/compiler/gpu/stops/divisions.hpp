#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// An integer division that x86 would trap gives some number on a GPU, silently. This stops the item instead.
void check_divisions(Job& job);

/// Turns row * width + column back into the index that they came from, whose range is exact. Says whether it
/// did.
bool rejoin_indices(llvm::Function& item);

/// Divides an index by a width, as in a grid, in 32 bits. Ranges are harder to find afterwards.
void narrow_divisions(Job& job);

}  // namespace ferry::compiler
