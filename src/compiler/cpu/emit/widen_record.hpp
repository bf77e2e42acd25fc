// Loads and stores of whole records (records.hpp) for a group of lanes.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

/// Makes all of the record's accesses, and defines the values of its loads. At least one lane must be active.
void widen_record(GroupBuilder& builder, const Record& record);

/// Comes after each instruction, and tests the pairs of arrays whose later pointer it gave.
void test_arrays_apart(GroupBuilder& builder, const llvm::Instruction& instruction);

}  // namespace ferry::compiler::cpu
