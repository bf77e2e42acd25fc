// Correctly rounded divisions and square roots with no branch, for operands of ordinary size.
#pragma once

namespace llvm {
class Instruction;
class Value;
}  // namespace llvm

namespace ferry::compiler {

bool has_quick_form(const llvm::Instruction& instruction);

struct QuickResult {
  llvm::Value* value;
  llvm::Value* is_right;
};

/// Inserts it before the operation, which stays.
QuickResult write_quick_form(llvm::Instruction& operation);

/// Replaces the operation by a form that LLVM does not move out from behind its branch.
void pin_slow_form(llvm::Instruction& operation);

}  // namespace ferry::compiler
