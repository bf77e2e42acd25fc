// A lane that has left a loop goes on computing until its group has. A term that shrinks on every turn then
// reaches the subnormal numbers, on which x86 takes a hundred times as long, and holds up the other lanes.
#pragma once

namespace llvm {
class PHINode;
class Value;
}  // namespace llvm

namespace ferry::compiler::cpu {

/// Whether a loop's variable, given `next` on each turn, could dwindle towards zero: no term of it is
/// independent of the loop's variables.
bool may_decay(const llvm::PHINode& variable, const llvm::Value& next);

}  // namespace ferry::compiler::cpu
