// What a GPU cannot do becomes a stop, so that it fails only the run that reaches it.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Calls of functions that have no IR, assembly, and thread-local variables. Also gives each request to raise
/// an error on the host its source line, if `finally`, along with whatever the back end could not select.
void refuse_unsupported(Job& job, bool finally);

}  // namespace ferry::compiler
