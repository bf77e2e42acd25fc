// Where the x86-64 calling convention puts an argument, after Clang has split structs into scalars.
#pragma once

#include <llvm/IR/Type.h>

namespace ferry::compiler {

enum class ArgumentClass { integer, vector, memory };

inline ArgumentClass classify(const llvm::Type* type, bool is_copied_struct) {
  if (is_copied_struct || type->isX86_FP80Ty() || type->isAggregateType()) return ArgumentClass::memory;
  return type->isIntOrPtrTy() ? ArgumentClass::integer : ArgumentClass::vector;
}

}  // namespace ferry::compiler
