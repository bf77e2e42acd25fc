// OpenMP's constructs inside an item. A region there has a team of one, as a nested region has by default, so
// each call of libomp gets a plain alternative under ferry_inside_item(), and a kernel keeps only that.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace ferry::compiler::openmp {

llvm::Value* ask_if_inside_item(llvm::IRBuilder<>& builder);

bool has_serial_form(llvm::StringRef construct);

/// Adds them wherever a function, and each region that it starts, has them for all its constructs.
void add_serial_forms(llvm::Module& module);

}  // namespace ferry::compiler::openmp
