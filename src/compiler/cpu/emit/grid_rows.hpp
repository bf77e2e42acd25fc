// Where an item's index is divided into a row and a column, a group that holds the end of one row and the
// start of the next has to access the grid lane by lane. It can stop at the row's end instead.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

/// The division at which groups should stop short, or null. Nothing lasting comes before it.
const llvm::Instruction* find_row_division(const Plan& plan, unsigned lanes);

/// Whether the item is light, and the first and last groups of each row would be even but not regular.
bool tests_edges_of_grid(const Plan& regular);

/// Comes just before the row division. It takes the next row's lanes out of the mask, and tells the queue.
void end_group_with_row(GroupBuilder& builder, const llvm::Instruction& division);

}  // namespace ferry::compiler::cpu
