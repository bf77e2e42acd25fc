// A function's parameters, result and their layouts, from its declaration.
#pragma once

#include "interface/signature.hpp"

namespace clang {
class FunctionDecl;
}

namespace ferry::frontend {

abi::Signature describe(const clang::FunctionDecl& function);

/// Whether all that it takes and gives by value can be copied as plain bytes.
bool can_have_body(const clang::FunctionDecl& function);

}  // namespace ferry::frontend
