#include "runtime/gpu/transaction/windows.hpp"

#include <algorithm>

namespace ferry::runtime {

std::vector<Address> likely_targets(const KernelChoice& choice, abi::Items items) {
  const Kernel& kernel = choice.kernel();
  std::vector<Address> targets;
  for (const abi::Range& range : kernel.compiled().recipe.ranges) {
    if (range.use != abi::Range::likely) continue;
    const std::optional<Interval> extent = kernel.extent(range, choice.arguments(), items.first, items.end);
    targets.push_back(extent ? extent->begin + size_of(*extent) / 2
                             : kernel.anchor(range, choice.arguments()));
  }
  return targets;
}

abi::Windows choose_windows(const std::vector<Address>& targets, const std::vector<abi::Window>& present,
                            const Intervals& missed, Address code) {
  abi::Windows windows{};
  for (const abi::Window& window : present) {
    const auto next = std::ranges::upper_bound(missed, window.begin, {}, &Interval::end);
    const bool was_missed = next != missed.end() && next->begin < window.begin + window.readable;
    if (was_missed && window.readable > windows[0].readable) windows[0] = window;
    abi::Window& of_vtables = windows[abi::vtable_window];
    if (was_missed && window.begin + window.readable > code &&
        (of_vtables.readable == 0 || window.begin < of_vtables.begin))
      of_vtables = window;
  }
  for (std::size_t k = 0; k < targets.size() && k + 1 < abi::vtable_window; ++k) {
    const auto around = std::ranges::find_if(
        present, [&](const abi::Window& window) { return targets[k] - window.begin < window.readable; });
    windows.at(k + 1) = around != present.end() ? *around : windows[0];
  }
  return windows;
}

}  // namespace ferry::runtime
