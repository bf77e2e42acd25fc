#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Gives the kernel its entry point, its limits on registers, and what support/device asks of a GPU.
void link_ptx_primitives(Job& job);

}  // namespace ferry::compiler
