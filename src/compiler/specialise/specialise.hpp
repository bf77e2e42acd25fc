// Specialises the item on the host's object graph.
//
// A load whose address is the same in every item becomes a step of the recipe: the host makes it at each
// launch and passes the value in. An indirect call through such a value becomes a direct call, under a guard,
// and is inlined, which shows more loads. So types and targets end up in the code, while addresses and
// numbers stay arguments.
//
// This is right only if the loop leaves those places alone. A GPU watches them as it runs. The CPU cannot
// undo a run, so there it takes a proof (frozen_proof.hpp). Either way the writes must survive until then
// (frozen_marks.hpp).
#pragma once

#include <vector>

#include "compiler/item/job.hpp"
#include "format/device.hpp"

namespace ferry::compiler {

struct FrozenLoad {
  abi::Interval place;
  llvm::MDNode* type;  // its tag for type-based alias analysis, if any
  bool never_written;  // it is in a vtable, or its front end says so
};

/// Imports what the module lacks, and cleans it up.
void simplify_module(Job& job);

/// Also simplifies the module, whether or not the request allows specialising.
std::vector<FrozenLoad> specialise(Job& job);

}  // namespace ferry::compiler
