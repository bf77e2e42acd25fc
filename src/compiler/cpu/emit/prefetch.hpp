// The processor's own prefetcher is late for stores, and for loads that come in bursts between long sums.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

/// The group's lanes make `access` in the bytes from `lowest`, at `stride` from each other. If later groups
/// carry on from there, this asks for their cache lines.
void prefetch_for_later_groups(GroupBuilder& builder, const llvm::Instruction& access, llvm::Value* lowest,
                               std::int64_t stride);

}  // namespace ferry::compiler::cpu
