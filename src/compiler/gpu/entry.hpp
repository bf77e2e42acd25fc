// What a target needs to give a lowered module its entry point.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Links the target's `primitives`: the text of IR that defines the entry point, whose type is `kernel`, and
/// the primitives that support/device declares. It is a format string, in which {block_threads},
/// {parameter_words} and {state_size} stand for numbers.
void link_primitives(const Job& job, llvm::Module& module, const char* primitives,
                     llvm::FunctionType* kernel);

/// Defines the variables that the host fills in before a launch.
void define_constants(llvm::Module& module, unsigned address_space);

/// Leaves only the names that the runtime looks for external.
void keep_only_exports(llvm::Module& module);

}  // namespace ferry::compiler
