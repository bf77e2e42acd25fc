// Launches that Ctrl-C can interrupt. A running loop cannot be stopped, so a long one goes in pieces.
#pragma once

#include <atomic>

#include "ferry/loop.hpp"
#include "ferry/report.hpp"

namespace ferry::python {

/// What one function's launches have shown.
struct Pace {
  /// A launch of this many items was short, on a GPU. Nobody need wait to time the next.
  std::atomic<std::size_t> short_on_gpu = 0;
};

/// The caller does not hold the GIL.
void launch_in_pieces(const detail::Loop& loop, const Options& options, Pace& pace);

/// The calling thread's latest launch, with its pieces added up.
Report latest_report();

}  // namespace ferry::python
