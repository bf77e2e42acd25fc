// The emulated GPU. A kernel is lowered exactly as for a real one, its `model`, and then compiled for the
// host with other primitives and the host's libm.
#pragma once

#include <memory>

#include "compiler/item/target.hpp"

namespace ferry::compiler {

/// It generates the model's code too, so that faults in that show without a GPU.
std::unique_ptr<Target> make_emulated_target(std::unique_ptr<Target> model);

/// For the race detector: the kernel reports its accesses (trace.hpp), and there is no code for the model.
std::unique_ptr<Target> make_traced_target(std::unique_ptr<Target> model);

}  // namespace ferry::compiler
