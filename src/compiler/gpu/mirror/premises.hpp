// A kernel with no checked access needs no page table, and most need no undoing or waiting for. Two facts,
// which the host tests before each launch, get more kernels there and make them faster:
// - The least and greatest values in an index array bound the accesses that go through it.
// - What no written range meets may be loaded early or stored late, as if through a `restrict` pointer.
#pragma once

#include <map>

#include "compiler/gpu/mirror/ranges.hpp"

namespace ferry::compiler {

using KnownRanges = std::map<const llvm::Use*, abi::Range>;

/// Given all accesses to the mirror, finds a range for each, and states the kernel's premises. Or it does
/// neither.
KnownRanges bound_every_access(Job& job, const RangeFinder& finder, llvm::ArrayRef<Access> accesses);

}  // namespace ferry::compiler
