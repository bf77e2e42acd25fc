// How values follow from an iteration's number, in code that may not yet have been optimised.
#pragma once

#include <llvm/IR/Instructions.h>

namespace ferry::compiler::openmp {

using Step = llvm::function_ref<bool(const llvm::Instruction&)>;

/// The value, and all that it is computed from by instructions that pass the test, if there is one.
std::vector<llvm::Value*> sources_of(llvm::Value* value, Step passes = nullptr);

/// Whether different numbers surely give different addresses, or else addresses that all threads share.
bool is_linear_in(llvm::Value* pointer, const llvm::Value& number);

/// As in `total[number / size] += x`: a store that updates what neighbouring numbers update too. Or null.
llvm::StoreInst* find_update_by_quotient(llvm::Function& function, const llvm::Value& number,
                                         llvm::function_ref<bool(llvm::StoreInst&)> is_shared);

}  // namespace ferry::compiler::openmp
