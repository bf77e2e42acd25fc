// Integer quotients and remainders for a group of lanes. x86 divides vectors only of reals.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

/// Faults as native code would, but only for active lanes.
llvm::Value* widen_division(GroupBuilder& builder, const llvm::BinaryOperator& division);

}  // namespace ferry::compiler::cpu
