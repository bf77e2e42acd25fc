// Calls of glibc's vector library, libmvec, in place of libm.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/cpu/vector_unit.hpp"

namespace ferry::compiler::cpu {

class GroupBuilder;

bool has_vector_math(const llvm::CallInst& call);

/// Does `call` in the active lanes.
llvm::Value* emit_vector_math(GroupBuilder& builder, const llvm::CallInst& call);

/// Makes the scalar calls in `block` give the very bits that they would give in a group of `lanes`.
void use_vector_math(llvm::BasicBlock& block, unsigned lanes, VectorUnit unit);

/// Applies `operation` to one register's worth of each of the vectors at a time, and joins the results.
llvm::Value* for_each_register(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> vectors,
                               VectorUnit unit,
                               llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> operation);

}  // namespace ferry::compiler::cpu
