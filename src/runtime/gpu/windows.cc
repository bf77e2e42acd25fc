#include "runtime/gpu/windows.hpp"

#include <algorithm>

namespace ferry::runtime {

abi::Windows choose_windows(const KernelChoice& choice, abi::Items items,
                            const std::vector<abi::Window>& present, const std::vector<Interval>& missed) {
  abi::Windows windows{};
  for (const abi::Window& window : present) {
    const auto next = std::ranges::upper_bound(missed, window.begin, {}, &Interval::end);
    const bool was_missed = next != missed.end() && next->begin < window.begin + window.readable;
    if (was_missed && window.readable > windows[0].readable) windows[0] = window;
  }
  unsigned count = 1;
  for (const abi::Range& range : choice.kernel().compiled().recipe.ranges) {
    if (range.use != abi::Range::likely || count == windows.size()) continue;
    const Interval extent =
        choice.kernel().extent(range, choice.arguments(), items.first, items.end).value_or(Interval{});
    const Address middle = extent.begin + (extent.end - extent.begin) / 2;
    const auto around = std::ranges::find_if(
        present, [&](const abi::Window& window) { return middle - window.begin < window.readable; });
    windows.at(count++) = around != present.end() ? *around : windows[0];
  }
  return windows;
}

}  // namespace ferry::runtime
