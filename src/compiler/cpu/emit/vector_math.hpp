// Calls of glibc's vector library, libmvec, in place of libm.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/cpu/prepare/vector_unit.hpp"

namespace ferry::compiler::cpu {

class GroupBuilder;

/// Does `call` in the active lanes.
llvm::Value* emit_vector_math(GroupBuilder& builder, const llvm::CallInst& call);

/// The very bits that the function of `call` gives for these arguments in any lane of any group.
llvm::Value* emit_for_one_lane(llvm::IRBuilderBase& builder, const llvm::CallInst& call,
                               llvm::ArrayRef<llvm::Value*> arguments, VectorUnit unit);

/// Applies `operation` to one register's worth of each of the vectors at a time, and joins the results.
llvm::Value* for_each_register(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> vectors,
                               VectorUnit unit,
                               llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> operation);

}  // namespace ferry::compiler::cpu
