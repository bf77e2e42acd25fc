// Tests a kernel's premises (format/recipe.hpp), so that an index array is checked once and not at each
// access.
#pragma once

#include <functional>

#include "base/intervals.hpp"
#include "format/kernel.hpp"

namespace ferry::runtime {

struct PremisesHeld {
  std::vector<abi::Bounds> loaded;  // for each index array
  std::vector<Interval> indices;    // the same
  std::vector<Interval> extents;    // for each range, over the whole loop
};

/// Nothing unless they hold for so many items. `base_of` gives the value of a range's base.
std::optional<PremisesHeld> test_premises(const abi::Kernel& kernel, const std::vector<std::uint64_t>& words,
                                          std::uint64_t items,
                                          const std::function<Address(const abi::Range&)>& base_of);

/// A loop over a grid's faces uses little of its range, which costs nothing if the grid stays on the device.
bool is_dense_or_in_use(const abi::Range::Reach& reach);

}  // namespace ferry::runtime
