#pragma once

#include <memory>
#include <string>

#include <llvm/ADT/StringRef.h>

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace ferry::compiler {

std::string write_bitcode(const llvm::Module& module);
std::unique_ptr<llvm::Module> read_bitcode(llvm::StringRef bitcode, llvm::LLVMContext& context);
/// Reads each function's body only when something needs it. The bytes must outlive the module.
std::unique_ptr<llvm::Module> read_bitcode_lazily(llvm::StringRef bitcode, llvm::LLVMContext& context);

/// Moves into `into` the definitions that it declares, and whatever they need. The library takes its triple.
void link_needed(llvm::Module& into, std::unique_ptr<llvm::Module> library);

}  // namespace ferry::compiler
