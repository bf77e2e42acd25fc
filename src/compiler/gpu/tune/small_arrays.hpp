// A local array with a computed index lives in slow memory. If a nest of loops sweeps a small one again and
// again, unrolling the inner loops as far as they can ever go makes each index a constant, and the array
// registers.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

void unroll_over_small_arrays(Job& job);

}  // namespace ferry::compiler
