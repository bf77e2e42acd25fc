// OpenMP's threads, in a file of their own so that g++ and Clang can both be timed on one OpenMP library.
#pragma once

#include <cstddef>
#include <functional>

namespace bench {

/// Shares out the numbers below `count`: in one range for each thread, or if `dynamic` in many, on demand.
void share_out(std::size_t count, bool dynamic, const std::function<void(std::size_t, std::size_t)>& run);

}  // namespace bench
