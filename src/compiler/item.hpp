#pragma once

#include "compiler/job.hpp"

namespace ferry::compiler {

/// Sets `job.item` to a function that copies one item's elements out of the columns, calls the loop's body,
/// and copies the results back. The body sees only those copies, so a column is never reached through a
/// pointer that would need the mirror or a check.
void build_item(Job& job);

}  // namespace ferry::compiler
