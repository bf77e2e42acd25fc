// The compiler's side of interface/callee.hpp.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler::cpu {

/// Makes each call through a pointer ask the runtime where to go.
void redirect_indirect_calls(llvm::Module& module);

abi::Kernel compile_callee(Job& job);

}  // namespace ferry::compiler::cpu
