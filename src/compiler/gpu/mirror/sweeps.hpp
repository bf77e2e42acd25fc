// A loop over a stretch that depends on the item's data, such as a row of a sparse matrix, still knows its
// ends before it starts. One check there stands for one in each iteration.
#pragma once

#include "compiler/item/accesses.hpp"

namespace ferry::compiler {

struct LoopAnalyses;

/// The bytes that an access goes over in one run of its loop.
struct Sweep {
  llvm::Instruction* before_loop;
  llvm::Value* start;
  llvm::Value* size;
  bool may_be_stale;  // it depends on a frozen load that the item may overwrite
};

/// Writes the code for it. Nothing unless the loop is certain to touch every page of it.
std::optional<Sweep> write_sweep(const Access& access, LoopAnalyses& analyses);

}  // namespace ferry::compiler
