// What must change about a kernel before its next round.
#pragma once

#include <optional>

#include "runtime/kernels/kernel_choice.hpp"

namespace ferry::runtime {

struct Repair {
  Intervals written;                    // the loop writes here, where the kernel took bytes for constant
  std::vector<abi::Range> unfetchable;  // accesses with these ranges must be checked
  std::optional<abi::Hints> hints;
  bool must_rebind = false;  // host threads may have changed what the kernel takes for constant
};

/// Recompiles, unless the repair is empty.
void apply(Repair repair, KernelChoice& choice);

}  // namespace ferry::runtime
