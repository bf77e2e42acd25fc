// What must change about a kernel before its next round.
#pragma once

#include <optional>

#include "runtime/kernel_choice.hpp"

namespace ferry::runtime {

struct Repair {
  Intervals written;                    // the loop writes here, where the kernel took bytes for constant
  std::vector<abi::Range> unfetchable;  // accesses with these ranges must be checked
  std::optional<abi::Hints> hints;
};

/// Recompiles, unless the repair is empty.
void apply(Repair repair, KernelChoice& choice);

}  // namespace ferry::runtime
