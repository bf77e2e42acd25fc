// The ways in which an instruction reads and writes memory.
#pragma once

#include <optional>
#include <vector>

#include <llvm/IR/Instruction.h>

#include "compiler/item/job.hpp"

namespace ferry::compiler {

struct Access {
  llvm::Use* pointer;
  llvm::Value* size;  // in bytes
  llvm::Align alignment;
  bool writes;

  llvm::Instruction& instruction() const { return *llvm::cast<llvm::Instruction>(pointer->getUser()); }
};

/// Loads, stores, atomics, copies, fills, and arguments that a call copies.
llvm::SmallVector<Access, 2> accesses_of(llvm::Instruction& instruction);

/// The range of an access in the item whose address is known before the launch.
std::optional<abi::Range> range_of(const Job& job, const Access& access);

/// Adds it to the recipe, once.
void add_range(Job& job, const abi::Range& range);

}  // namespace ferry::compiler
