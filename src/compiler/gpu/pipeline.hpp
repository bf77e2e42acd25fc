#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// From the specialised item to the code of the job's target.
void compile_for_gpu(Job& job);

/// The passes that it runs for every target: up to optimised IR, and from there to lowered IR.
extern const std::span<const Pass<Job>> gpu_legalising_passes, gpu_lowering_passes;

}  // namespace ferry::compiler
