#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Gives small recursive functions an explicit stack (explicit_stack.hpp), and calls `optimise` after each
/// change. An item that outgrows such a stack stops, and the host compiles again for the hardware's.
void flatten_recursion(Job& job, llvm::function_ref<void()> optimise);

}  // namespace ferry::compiler
