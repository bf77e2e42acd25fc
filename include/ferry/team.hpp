// How <ferry/mpi.hpp> divides launches among processes. The library itself knows nothing of MPI.
#pragma once

#include <cstddef>

#include "ferry/loop.hpp"

namespace ferry::detail {

/// Takes over the launches that give their results in columns, as those of sums and integrals do.
class __attribute__((visibility("default"))) Team {
 public:
  virtual void launch(const Loop& loop, const Options& options) = 0;

 protected:
  ~Team() = default;
};

/// Sets the calling thread's team, which may be null, and returns the one before.
Team* exchange_team(Team* team) noexcept;

/// Runs the items from `first` up to `end`, in this process.
void launch_part(const Loop& loop, std::size_t first, std::size_t end, const Options& options);

}  // namespace ferry::detail
