// Indirect call promotion. A function pointer holds a host address, which a GPU cannot call.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Makes each indirect call compare its pointer with the known targets and call the match directly. The
/// indirect call stays as the last case, and `on_miss` may replace it.
void dispatch_indirect_calls(Job& job, llvm::function_ref<void(llvm::CallBase&)> on_miss);

}  // namespace ferry::compiler
