// Finds the frozen loads (specialise.hpp) that the loop may overwrite.
#pragma once

#include <map>
#include <vector>

#include <llvm/ADT/SmallPtrSet.h>

#include "compiler/specialise/specialise.hpp"

namespace ferry::compiler {

/// Tags for type-based alias analysis. Null stands for any type.
using AccessTypes = llvm::SmallPtrSet<llvm::MDNode*, 8>;

bool may_alias(const AccessTypes& first, const AccessTypes& second);

/// What code may write, outside the item's own memory.
class WrittenTypes {
 public:
  /// A call counts with all that it reaches.
  AccessTypes by(llvm::Instruction& instruction);

 private:
  std::map<llvm::Function*, AccessTypes> by_callee_;
};

/// For the CPU. A write is harmless if it goes to the item's own memory, if its type differs from the load's,
/// or if its range is known, in which case the range joins the recipe and each launch compares the two.
std::vector<abi::Address> find_unproved_loads(Job& job, const std::vector<FrozenLoad>& loads);

}  // namespace ferry::compiler
