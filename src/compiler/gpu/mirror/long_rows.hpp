// Where each item reads a long row of its own, as of a sparse matrix, every load of a warp meets 32 cache
// lines, and their number sets the pace. So such a loop first steps to an aligned place, and then goes by
// wide loads. Its operations keep their order.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Says that the load's array has many elements for each item.
void mark_long_row(llvm::LoadInst& load);

/// After translation, and before `align_neighbours`, which widens the loads.
void unroll_long_rows(Job& job);

}  // namespace ferry::compiler
