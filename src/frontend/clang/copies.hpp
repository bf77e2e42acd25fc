// Finds the functions that cannot tell copies of their pointer parameters' elements from the real ones.
//
// Copies let a column bypass a GPU's mirror. A function can tell if it compares or keeps a parameter, reaches
// outside the element, or uses other memory that may hold the element: `node->parent->left->value = 7`.
// Whether two columns are the same array is left to each launch.
#pragma once

#include <vector>

#include "interface/clang_frontend.hpp"

namespace llvm {
class Module;
}

namespace ferry::frontend {

/// Sets `takes_copies` in the signatures, which match the module's exports.
void find_takers_of_copies(const llvm::Module& module, std::vector<abi::Signature>& signatures,
                           abi::Symbols symbols);

}  // namespace ferry::frontend
