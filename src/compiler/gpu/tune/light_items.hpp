// An item that does little but read and write its own elements is limited by how fast threads start, and by
// how few bytes each has under way. So a thread takes several such items, and asks the cache for the inputs
// of one that starts later.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Sets the kernel's `lanes`, or for a short loop the job's `registers`. Before accesses are translated.
void pace_light_items(Job& job);

}  // namespace ferry::compiler
