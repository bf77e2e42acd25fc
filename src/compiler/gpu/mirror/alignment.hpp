// A launch's pointers are mostly better aligned than their types say, and a guard lets the kernel rely on it.
#pragma once

#include "compiler/item/formula.hpp"

namespace ferry::compiler {

/// Whether the address, a value of the item, is so aligned. It may add a guard for that.
bool guard_alignment(Job& job, llvm::ScalarEvolution& evolution, const llvm::SCEV* address,
                     llvm::Align alignment);

/// The fields of a packed struct would be read byte by byte.
void align_packed_fields(Job& job);

/// After translation. Lets the back end join accesses to neighbouring bytes into ones of up to 16.
void align_neighbours(Job& job);

}  // namespace ferry::compiler
