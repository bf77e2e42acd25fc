// Emits integers and addresses that step evenly from lane to lane, with the tests that they really do.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

/// The base and `is_exact` of an instruction whose shape is strided. The base is what lane 0 would hold if it
/// were active. It may not be, so neither is ever poison.
GroupValue emit_stride(GroupBuilder& builder, const llvm::Instruction& original);

/// Whether a comparison of strided and uniform integers has the same result in every lane.
llvm::Value* emit_is_unanimous(GroupBuilder& builder, const llvm::ICmpInst& comparison);

}  // namespace ferry::compiler::cpu
