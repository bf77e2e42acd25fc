// Decides how control passes through the vector function.
//
// Lanes wait at places of the block order, and the group always goes on to the first place at which any
// may be waiting. So lanes that part meet again as early as they can, and a uniform branch stays a real
// branch unless other lanes wait before its target. This is partial linearisation (Moll and Hack, PLDI
// 2018), with one addition: a block that may be reached with no lanes is skipped, unless it is cheap and
// cannot trap. Uniform loads, divisions and branches then need no care.
#pragma once

#include <optional>
#include <vector>

#include <llvm/ADT/BitVector.h>

#include "compiler/cpu/analyse/divergence.hpp"

namespace ferry::compiler::cpu {

struct Step {
  llvm::BitVector waiting;  // the later positions at which other lanes may be waiting meanwhile
  bool may_be_empty = false;
  bool is_skipped_if_empty = false;
  bool is_converged = false;              // the only lanes elsewhere are leaving
  std::optional<unsigned> same_lanes_as;  // an earlier position, all of whose lanes come here

  /// Where the group goes after sending lanes to `targets`. The order's size stands for the end.
  unsigned next(llvm::ArrayRef<unsigned> targets) const;
};

/// One step for each position of the order.
using Schedule = std::vector<Step>;

Schedule make_schedule(const BlockOrder& order, const Shapes& shapes);

}  // namespace ferry::compiler::cpu
