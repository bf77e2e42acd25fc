// Chooses a round's windows (format/windows.hpp).
#pragma once

#include "format/windows.hpp"
#include "runtime/kernels/kernel_choice.hpp"

namespace ferry::runtime {

/// For each likely range of the recipe, an address that the items will probably use, or one near it.
std::vector<Address> likely_targets(const KernelChoice& choice, abi::Items items);

/// `present` is what is on the device. `missed` is what items have asked for, outside the recipe's ranges.
/// `code` is that of some function that they call through a pointer, whose object's vtables come after it.
abi::Windows choose_windows(const std::vector<Address>& targets, const std::vector<abi::Window>& present,
                            const Intervals& missed, Address code);

}  // namespace ferry::runtime
