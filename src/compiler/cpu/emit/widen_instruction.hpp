// Emits one instruction for a group of lanes, in the form that the plan gives it.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

void widen_instruction(GroupBuilder& builder, llvm::Instruction& instruction);

}  // namespace ferry::compiler::cpu
