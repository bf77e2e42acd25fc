#pragma once

#include <memory>
#include <string>

#include <llvm/ADT/StringRef.h>
#include <llvm/ADT/StringSet.h>

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace ferry::compiler {

std::string write_bitcode(const llvm::Module& module);
std::unique_ptr<llvm::Module> read_bitcode(llvm::StringRef bitcode, llvm::LLVMContext& context);
/// Reads each function's body only when something needs it. The bytes must outlive the module.
std::unique_ptr<llvm::Module> read_bitcode_lazily(llvm::StringRef bitcode, llvm::LLVMContext& context);

/// The external names that the bitcode defines. Reading just these is many times quicker than opening it.
llvm::StringSet<> defined_names(llvm::StringRef bitcode);
bool declares_any(const llvm::Module& module, const llvm::StringSet<>& names);

/// Moves into `into` the definitions that it declares, and whatever they need. The library takes its triple.
void link_needed(llvm::Module& into, std::unique_ptr<llvm::Module> library);

}  // namespace ferry::compiler
