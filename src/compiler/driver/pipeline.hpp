#pragma once

#include <string>
#include <string_view>

#include "compiler/item/importer.hpp"
#include "interface/compiler.hpp"

namespace llvm {
class LLVMContext;
}

namespace ferry::compiler {

/// See abi::Compiler.
abi::Kernel compile_kernel(llvm::LLVMContext& context, const abi::KernelRequest& request,
                           const abi::Program& program, const Libraries& libraries);
std::string compile_unit(llvm::LLVMContext& context, std::string_view bitcode);

}  // namespace ferry::compiler
