#pragma once

#include <cstddef>

#include "ferry/loop.hpp"

namespace ferry::runtime {

/// Runs the items from `begin` up to `end` in order, on this thread, with the host's own machine code.
void run_natively(const detail::Loop& loop, std::size_t begin, std::size_t end);

}  // namespace ferry::runtime
