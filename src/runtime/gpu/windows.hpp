// Chooses a round's windows (abi/windows.hpp).
#pragma once

#include "abi/windows.hpp"
#include "runtime/kernel_choice.hpp"

namespace ferry::runtime {

/// `present` is what is on the device. `missed` is what items have asked for, outside the recipe's ranges.
abi::Windows choose_windows(const KernelChoice& choice, abi::Items items,
                            const std::vector<abi::Window>& present, const std::vector<Interval>& missed);

}  // namespace ferry::runtime
