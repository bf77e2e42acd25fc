// Runs an instruction that has no vector form in a loop over the active lanes.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

/// A loop, in which `action` is given the lane's number in 64 bits.
void for_each_active_lane(GroupBuilder& builder, llvm::function_ref<void(llvm::Value* lane)> action);

/// Gives the wide result, or null if there is none. An exception from one lane is held, so that the other
/// lanes still run their destructors.
llvm::Value* emit_lane_by_lane(GroupBuilder& builder, llvm::Instruction& instruction);

/// Ends the group's function: throws the exception that is held, or returns.
void emit_return(GroupBuilder& builder);

}  // namespace ferry::compiler::cpu
