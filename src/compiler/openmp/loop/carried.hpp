// Sorts the numbers that a thread carries from one iteration to the next. Items have no order, so each such
// number must be one whose partial results can be put together afterwards.
#pragma once

#include "compiler/openmp/loop/worksharing.hpp"

namespace ferry::compiler::openmp {

struct Carried {
  enum Kind {
    scratch,      // no iteration sees what an earlier one left, and nothing after the loop does
    accumulated,  // a running sum, product or the like
    latest,       // assigned, and read only after the loop
    extreme,      // a running minimum or maximum, by a comparison
    companion,    // assigned exactly when an extreme is, as its position would be
  };

  llvm::PHINode* phi;
  llvm::Use* entry;  // of its value before the loop
  Kind kind = scratch;
  llvm::SetVector<llvm::Instruction*> versions;  // its values within an iteration, from the phi on
  unsigned opcode = 0;                           // accumulated: an instruction's, or Call for an intrinsic
  llvm::Intrinsic::ID intrinsic = 0;
  llvm::CmpInst::Predicate beats{};  // extreme: whether a candidate replaces it
  llvm::PHINode* leader = nullptr;   // companion: the extreme

  /// What an item begins with.
  llvm::Constant* identity() const;
};

/// Throws Obstacle.
std::vector<Carried> sort_carried(const Worksharing& loop, const llvm::DominatorTree& dominators);

}  // namespace ferry::compiler::openmp
