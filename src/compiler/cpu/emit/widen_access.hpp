// Loads and stores for a group of lanes. No lane that is masked off touches shared memory.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

/// Gives the wide value of a load, and null for a store. At least one lane must be active.
llvm::Value* widen_access(GroupBuilder& builder, llvm::Instruction& access);

}  // namespace ferry::compiler::cpu
