#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// From the specialised item to PTX and, for the emulated device, to x86 code from the same lowered IR.
void compile_for_gpu(Job& job);

}  // namespace ferry::compiler
