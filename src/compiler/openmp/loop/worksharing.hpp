// Finds the worksharing loops of a prepared function. Clang gives every loop, whatever its form and however
// many are collapsed, one index that counts up by 1, between bounds that libomp writes for each thread.
#pragma once

#include <string>
#include <vector>

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>

#include "format/openmp.hpp"

namespace ferry::compiler::openmp {

/// The variables through which libomp answers.
struct Slots {
  llvm::Value *is_last = nullptr, *lower = nullptr, *upper = nullptr, *stride = nullptr;
};

struct Worksharing {
  llvm::CallBase* start;  // for_static_init or dispatch_init
  Slots slots;
  abi::openmp::Schedule schedule = abi::openmp::Schedule::any;
  bool is_chosen_at_run_time = false;
  bool is_among_teams = false;
  llvm::Value* chunk = nullptr;  // if more than one iteration may rely on running in order

  // These are set unless there is an obstacle.
  llvm::PHINode* index = nullptr;
  llvm::BasicBlock *header = nullptr, *first = nullptr, *latch = nullptr;
  llvm::SetVector<llvm::BasicBlock*> body;  // without the header, and without the pads of escaping exceptions
  std::string obstacle;

  bool is_dispatched() const { return start->arg_size() == 7; }
  bool contains(const llvm::Instruction& instruction) const {
    return body.contains(const_cast<llvm::BasicBlock*>(instruction.getParent()));
  }
  std::vector<llvm::Instruction*> instructions() const;
  /// Whether the instruction runs only in the thread that had the last iteration, as lastprivate's copies do.
  bool is_for_last(const llvm::Instruction& instruction, const llvm::DominatorTree& dominators) const;
};

/// Sections start in the same way, and are left out.
std::vector<llvm::CallBase*> find_loop_starts(llvm::Function& function);
Slots find_slots(llvm::CallBase& start);
/// Whether a team shares it under the static schedule with no chunk size.
bool is_static_even(const llvm::CallBase& start);

/// The index's first and last value, for the whole team.
struct Bounds {
  llvm::Value *lower, *upper;
};
/// The builder must be at the loop's start.
Bounds find_bounds(const Worksharing& loop, llvm::IRBuilder<>& builder);

/// It leaves out the `distribute` of `distribute parallel for`, which only hands its range to a region.
std::vector<Worksharing> find_worksharing(llvm::Function& function, const llvm::DominatorTree& dominators);

/// Whether the value is computed from the index, within one iteration, by instructions that pass the test.
bool follows_index(llvm::Value* value, const Worksharing& loop,
                   llvm::function_ref<bool(const llvm::Instruction&)> passes);

}  // namespace ferry::compiler::openmp
