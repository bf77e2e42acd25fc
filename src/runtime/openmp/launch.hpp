// Cuts a worksharing loop into items, runs them, and gives each thread its results.
#pragma once

#include <optional>
#include <span>

#include "format/openmp.hpp"
#include "runtime/offload/offload.hpp"

namespace ferry::runtime::openmp {

struct Iterations {
  std::uint64_t count;
  std::uint64_t chunk;  // so many must run in order
  std::uint64_t partial_bytes;
};

struct Launched {
  std::uint64_t done;  // so many iterations, from the first, have run
  Offloaded items;     // of the loop's body
};

/// `closures` has one for each thread, and `stands_for` is as in a LaunchRequest. Nothing if the partial
/// results would be too large.
std::optional<Launched> launch(const abi::openmp::Loop& loop, std::span<abi::openmp::Closure* const> closures,
                               const Iterations& iterations, unsigned stands_for);

/// Whether no loop can go to a GPU.
bool is_for_cpu();

/// Of the thread that OpenMP gives the last iteration, under a static schedule.
unsigned last_thread(const abi::openmp::Loop& loop, unsigned threads, const Iterations& iterations);

}  // namespace ferry::runtime::openmp
