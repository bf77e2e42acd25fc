// Tells from a dry run (compiler/openmp/sharing) whether the iterations of one thread share data.
#pragma once

#include <string>

#include "runtime/openmp/launch.hpp"

namespace ferry::runtime::openmp {

/// Why the loop must run as written, or else empty. It follows each thread's iterations from their start, for
/// a limited number of steps.
std::string find_sharing_by_dry_run(const abi::openmp::Loop& loop, abi::openmp::Closure& closure,
                                    const Iterations& iterations, unsigned threads);

}  // namespace ferry::runtime::openmp
