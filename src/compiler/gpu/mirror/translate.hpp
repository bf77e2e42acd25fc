// Pointers keep their host values on the device. This sends each access through them to the mirror.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// An access to the thread's own stack stays as it is. One whose range is known joins the recipe and runs
/// unchecked. Any other first checks its page and its alignment, since a bad access would destroy the
/// context.
void translate_accesses(Job& job);

}  // namespace ferry::compiler
