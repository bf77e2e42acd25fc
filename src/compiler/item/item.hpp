#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Sets `job.item` to a function that copies one item's elements out of the columns, calls the loop's body,
/// and copies the results back. The body sees only those copies, so they need no mirror and no check. An
/// `address` column is not copied: the body gets an ordinary pointer.
void build_item(Job& job);

}  // namespace ferry::compiler
