// Listing the process's mappings takes far longer than a small launch. So ferry remembers which memory is
// plain (private, readable and writable), and which is read-only, until a wrapper hears of a change.
#pragma once

#include <optional>

#include "base/intervals.hpp"

namespace ferry::runtime {

/// False if that is not so, or if it cannot be known so cheaply. The C library unmaps memory past the
/// wrappers, so it is not certain to be there still.
bool is_known_plain(Interval bytes);
/// The plain parts, if the rest is known to be private and read-only, with the same doubt.
std::optional<Intervals> known_plain_parts(Interval bytes);
void note_mappings_changed();

}  // namespace ferry::runtime
