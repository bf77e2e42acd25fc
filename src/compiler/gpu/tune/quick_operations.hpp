// Correctly rounded divisions and square roots with no branch, for operands of ordinary size.
#pragma once

#include <llvm/IR/Intrinsics.h>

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

/// The instructions of a GPU that these are made from.
struct RoughArithmetic {
  llvm::Intrinsic::ID reciprocal_of_float, reciprocal_of_double;
  llvm::Intrinsic::ID inverse_root_of_float, inverse_root_of_double;
  llvm::Intrinsic::ID magnitude;
  /// Replaces an operation by a form that LLVM does not move out from behind its branch.
  void (*pin_slow_form)(llvm::Instruction& operation);
};

/// Inserts it before the operation, which stays. With no such instructions, the quick result is the true one
/// where a GPU's would be, and NaN elsewhere.
QuickResult write_quick_form(llvm::Instruction& operation, const RoughArithmetic* rough);

}  // namespace ferry::compiler
