// Sorts the memory that is a thread's own and that a loop uses: local arrays and objects, and blocks that the
// function allocates. Each item gets a copy, where the program cannot tell that from sharing the thread's.
#pragma once

#include <llvm/IR/PassManager.h>

#include "compiler/openmp/loop/worksharing.hpp"

namespace ferry::compiler::openmp {

struct Private {
  enum Kind {
    scratch,    // no iteration relies on what it holds
    container,  // a vector or string that each iteration empties first
    constant,   // only read
    rewritten,  // what an iteration writes, it writes before reading
    tally,      // an array whose elements are only added to
    reduction,  // named in a clause
  };

  llvm::Instruction* root;  // an alloca, or a call that allocates
  Kind kind;
  llvm::Type* element = nullptr;              // of a tally
  std::vector<llvm::CallBase*> constructors;  // of a reduction that has a destructor
  llvm::CallBase* destructor = nullptr;
  bool is_declared_inside = false;
};

/// The function that frees what the call allocates. Empty if the value is no such call.
llvm::StringRef deallocator_for(const llvm::Value& value);

/// Whether the loop treats a variable of its reduction as any other private one (reductions.hpp).
bool uses_more_than_operator(const Worksharing& loop, llvm::CallBase& reduce,
                             llvm::FunctionAnalysisManager& analyses);

/// `reduce` is the loop's, or null. Throws Obstacle.
std::vector<Private> sort_private_memory(const Worksharing& loop, llvm::CallBase* reduce,
                                         llvm::ArrayRef<Worksharing> all_loops,
                                         llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
