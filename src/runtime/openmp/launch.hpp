// Cuts a worksharing loop into items, runs them, and gives each thread its results.
#pragma once

#include <optional>
#include <span>

#include "format/openmp.hpp"

namespace ferry::runtime::openmp {

struct Iterations {
  std::uint64_t count;
  std::uint64_t chunk;  // so many must run in order
  std::uint64_t partial_bytes;
};

/// `closures` has one for each thread. Returns how many iterations, from the first, have run; or nothing if
/// the partial results would be too large.
std::optional<std::uint64_t> launch(const abi::openmp::Loop& loop,
                                    std::span<abi::openmp::Closure* const> closures,
                                    const Iterations& iterations);

/// Of the thread that OpenMP gives the last iteration, under a static schedule.
unsigned last_thread(const abi::openmp::Loop& loop, unsigned threads, const Iterations& iterations);

}  // namespace ferry::runtime::openmp
