// Chooses the number of lanes, and whether to use lanes at all.
#pragma once

#include <string>

#include <llvm/ADT/STLFunctionalExtras.h>

namespace llvm {
class Instruction;
class Loop;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler::cpu {

struct Plan;

/// 32 or 64: the width of most of the numbers that differ between lanes.
unsigned typical_bits(const Plan& plan);

/// Throws StaysScalar where scalar code would be about as fast, or the lanes' arrays would not fit the stack.
unsigned choose_lanes(const Plan& plan, llvm::TargetMachine& machine);

/// What a group pays for one turn of a loop, and for one pass through what surrounds it.
struct LoopCost {
  double turn = 0;
  double rest = 0;
};
LoopCost split_cost(const Plan& plan, const llvm::Loop& loop, unsigned lanes);

/// How many times as long a group takes if the strides that the chosen instructions rely on do not hold.
double slowdown_without_strides(const Plan& plan, unsigned lanes,
                                llvm::function_ref<bool(const llvm::Instruction&)> is_chosen);

/// Names the costliest thing that is done lane by lane, with its line. Empty if there is none.
std::string describe_lane_by_lane(const Plan& plan);

}  // namespace ferry::compiler::cpu
