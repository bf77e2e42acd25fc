// Regrouping: a lane whose item has left the main loop takes the next item, and does not wait for the others.
//
// The item is rewritten, still as scalar code, into the life of one lane, which is then widened like any
// other:
//
//     for (;;) {
//       if (!paused) { index = next_item(); if (index < 0) return; BEFORE }
//       do LOOP while (more turns && !(paused = few_lanes()));
//       if (!paused) AFTER
//     }
//
// So BEFORE and AFTER run more often, with fewer lanes, and with gathers where they had whole vectors.
// Whether that pays depends on the data. A kernel therefore holds both forms: ordinary groups count their
// idle lanes, and when there have been enough, a stretch of items is regrouped. Both forms give the same
// bits.
#pragma once

#include <cstdint>
#include <optional>

namespace llvm {
class Function;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler::cpu {

struct Plan;

struct Regrouping {
  llvm::Function* group;  // as widen gives it; it takes its items from the queue
  std::int64_t overhead;  // for each group's worth of items, in the units of the queue's `saving`
};

/// Nothing if the item has no loop in which lanes could idle, or if regrouping could never pay. Otherwise it
/// also makes the plan's body count what regrouping would save. With `whatever_the_cost`, any idle lane is
/// enough.
std::optional<Regrouping> regroup(const Plan& plan, unsigned lanes, llvm::TargetMachine& machine,
                                  bool whatever_the_cost);

}  // namespace ferry::compiler::cpu
