// The kernel's entry point, `void(i64 begin, i64 end, ptr arguments)`.
#pragma once

#include <optional>

#include "compiler/cpu/regroup.hpp"
#include "compiler/cpu/vector_unit.hpp"

namespace ferry::compiler::cpu {

llvm::Function& build_scalar_loop(llvm::Function& item, bool may_vectorise);

/// Functions that widen gave.
struct GroupForms {
  llvm::Function* general = nullptr;
  llvm::Function* regular = nullptr;  // if there is one, it is tried first on every full group
  llvm::Function* even = nullptr;     // and then this
  std::optional<Regrouping> regrouped;
};

/// The forms are inlined. The last group is masked, so that every item gets the same arithmetic.
llvm::Function& build_vector_loop(const GroupForms& forms, unsigned lanes, VectorUnit unit);

}  // namespace ferry::compiler::cpu
