// Shares a range among oneTBB's threads.
//
// Each thread has the same part of the range in every launch, so its data may still be in that core's cache.
// It takes ever smaller pieces from the front of its part, and then of the others' parts. A thread that has
// finished watches for the next launch for a moment before it returns to oneTBB, whose own hand-out of tasks
// costs more than a step of a small simulation.
#pragma once

#include <cstddef>
#include <functional>

namespace ferry::runtime {

constexpr std::size_t thread_stack_bytes = 8 << 20;  // as a main thread has

using RunPiece = std::function<void(std::size_t begin, std::size_t end)>;

/// Runs the numbers below `count`, with this thread's help and its rounding mode. A piece has at least
/// `least_piece` of them, unless it ends a part. The first exception ends the launch.
void share_out(unsigned threads, std::size_t count, std::size_t least_piece, const RunPiece& run);

}  // namespace ferry::runtime
