// Puts the items' partial results together.
#pragma once

#include "compiler/openmp/twin/layout.hpp"

namespace ferry::compiler::openmp {

/// These return the functions of those names in an abi::openmp::Loop, or null.
llvm::Function* build_fold(const Plan& plan, Layout& layout);
llvm::Function* build_merge(const Plan& plan, Layout& layout);

}  // namespace ferry::compiler::openmp
