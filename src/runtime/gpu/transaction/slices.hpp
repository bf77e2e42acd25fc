// A GPU that drives a display ends any kernel that runs for a few seconds. There a round runs as several
// kernels, each over a slice of its items that is sized by the time of the one before.
#pragma once

#include <algorithm>
#include <functional>

#include "format/device.hpp"

namespace ferry::runtime {

class Slices {
 public:
  /// Whether that many items are known to be quick enough for one kernel.
  bool is_one(std::uint64_t items) const { return items <= items_; }

  /// `run` returns a slice's seconds, and this their sum. No slice has fewer than `least` items, unless all
  /// do.
  double run(abi::Items items, std::uint64_t least, const std::function<double(abi::Items)>& run) {
    double total = 0;
    while (items.first < items.end) {
      const std::uint64_t left = items.end - items.first;
      const std::uint64_t wanted = std::max(items_, least);
      const std::uint64_t count = left < wanted + least ? left : wanted;
      const double seconds = run({items.first, items.first + count});
      const double growth = std::min(aim_seconds / std::max(seconds, 1e-9), most_growth);
      items_ = static_cast<std::uint64_t>(static_cast<double>(count) * growth);
      items.first += count;
      total += seconds;
    }
    return total;
  }

 private:
  static constexpr double aim_seconds = 0.05;  // later items may be forty times as slow
  static constexpr double most_growth = 4;

  std::uint64_t items_ = 0;
};

}  // namespace ferry::runtime
