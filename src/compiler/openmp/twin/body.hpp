// Copies a worksharing loop's iterations into the body of a ferry loop. The original stays, for libomp.
#pragma once

#include "compiler/openmp/twin/layout.hpp"

namespace ferry::compiler::openmp {

/// On the phi that counts an item's iterations.
inline constexpr const char* turn_mark = "ferry.turn";

/// Returns a detail::Body. Each iteration's number passes through the marker, if there is one. Throws
/// Obstacle.
llvm::Function* build_body(const Plan& plan, Layout& layout, llvm::Function* marker = nullptr);

/// Returns an abi::openmp::Loop's `blocks`, for a light loop with plain reductions, or null.
llvm::Function* build_blocks(const Plan& plan, Layout& layout);

}  // namespace ferry::compiler::openmp
