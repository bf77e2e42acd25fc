// Guesses what a pointer in the item will hold, by following the item's own loads through the host's memory.
//
// It computes with sets of values in place of values, for a spread of indices, and ignores every condition.
// So it can miss values and find ones that never occur: use it only for guesses that are tested at run time.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/item/job.hpp"

namespace ferry::compiler::cpu {

std::vector<std::uint64_t> sample_values(const Job& job, llvm::Value& value);

}  // namespace ferry::compiler::cpu
