// Decides from the addresses whether the turns of a loop's inner loops may be items too.
#pragma once

#include <array>
#include <vector>

#include "format/openmp.hpp"

namespace ferry::runtime::openmp {

/// A launch whose iterations are the turns of inner loops.
struct Turns {
  detail::Body body;
  std::uint64_t count;
  std::array<std::uint64_t, abi::openmp::inner_levels> inner;  // for the closure
};

/// The launches that do the closure's `limit` of iterations. None if the turns depend on each other, or are
/// not worth parting.
std::vector<Turns> take_in_inner_loops(const abi::openmp::Loop& loop, abi::openmp::Closure& closure);

}  // namespace ferry::runtime::openmp
