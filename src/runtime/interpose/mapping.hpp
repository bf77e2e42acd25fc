#pragma once

#include "base/intervals.hpp"

namespace ferry::runtime {

/// Comes before the program changes the mapping or the protection of these pages. Unless `are_unmapped`, they
/// keep their contents.
void before_remapping(Interval bytes, bool are_unmapped);

}  // namespace ferry::runtime
