// A child of fork has none of its parent's threads. oneTBB would not start new ones there, and could wait for
// ever on a lock that one of the old ones held.
#pragma once

#include <cstddef>
#include <functional>

namespace ferry::runtime {

/// Comes before anything that may start threads.
void watch_for_forks();
/// Whether this process was forked from one that was watching.
bool has_forked();

/// Shares the numbers below `count` among threads that last for this call. The first exception ends it.
void run_on_new_threads(unsigned threads, std::size_t stack_bytes, std::size_t count,
                        const std::function<void(std::size_t begin, std::size_t end)>& run);

}  // namespace ferry::runtime
