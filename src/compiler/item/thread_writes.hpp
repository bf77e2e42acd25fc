// Which thread variables a kernel may write. What a variable points to counts as part of it, since a
// container keeps its elements there. Atomics do not count, nor does an element that the item's index picks
// through a pointer: items can do those to the caller's copy at once.
#pragma once

#include <map>

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// For the address of the caller's copy, an instruction that may write it.
using ThreadWrites = std::map<abi::Address, const llvm::Instruction*>;

ThreadWrites find_thread_writes(const Job& job);

/// Whether the kernel's code, or its recipe, depends on the variable.
bool is_used(const Job& job, const ThreadVariable& variable);

}  // namespace ferry::compiler
