// Calls a function on elements in memory, by the C calling convention.
#pragma once

#include "interface/signature.hpp"

namespace clang {
class CodeGenerator;
class FunctionDecl;
}  // namespace clang

namespace llvm {
class Function;
}

namespace ferry::frontend {

/// Adds a detail::Body that takes the arguments from its elements and puts the result in the last one.
llvm::Function* define_body(clang::CodeGenerator& generator, const clang::FunctionDecl& declaration,
                            llvm::Function& function, const abi::Signature& signature);

}  // namespace ferry::frontend
