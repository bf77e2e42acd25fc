#pragma once

#include "ferry/options.hpp"

namespace ferry::runtime {

/// Gives a GPU with no number the one for this process: the ranks of an MPI job on one machine take its GPUs
/// in turn. It starts the driver only for a rank after the first.
Device numbered(Device device);

}  // namespace ferry::runtime
