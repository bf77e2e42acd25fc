#pragma once

#include <string>

namespace llvm {
class LLVMContext;
}

namespace ferry::compiler {

/// LLVM's default is to print an error and exit. This appends it to `errors` instead, and drops warnings.
void collect_errors(llvm::LLVMContext& context, std::string& errors);

}  // namespace ferry::compiler
