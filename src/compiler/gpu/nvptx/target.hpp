// NVIDIA's GPUs. The code is PTX, which the driver compiles for the card that it has.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

std::unique_ptr<Target> make_nvptx_target();

/// What that target runs on a lowered module, before it generates code.
extern const std::span<const Pass<Job>> nvptx_passes;

}  // namespace ferry::compiler
