// Makes the object file of `ferry build`: a unit, its NAME_map functions, and a table of precompiled loops.
#pragma once

#include <string>
#include <string_view>

#include "interface/compiler.hpp"
#include "interface/object.hpp"

namespace llvm {
class LLVMContext;
}

namespace ferry::compiler {

/// See abi::Compiler.
abi::ObjectDraft draft_object(llvm::LLVMContext& context, const abi::ObjectRequest& request,
                              const abi::Program& library);
std::string finish_object(llvm::LLVMContext& context, const abi::ObjectDraft& draft,
                          std::string_view kernels);

}  // namespace ferry::compiler
