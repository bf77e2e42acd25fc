// Where a loop's values are, in its closure and in an item's partial result.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/openmp/loop/plan.hpp"
#include "compiler/openmp/twin/emit.hpp"

namespace ferry::compiler::openmp {

/// The Values here belong to the loop's own function. Those that it makes are put before the loop's start.
class Layout {
 public:
  /// Of a carried number, a reduction or a tally.
  struct Result {
    std::uint64_t own;    // in the closure: the thread's number, or the address of its memory
    llvm::Value* offset;  // in the partial result
    llvm::Value* size;    // after a number there is a byte that says whether it was assigned
  };

  explicit Layout(const Plan& plan);

  const Result& result_for(llvm::Value* variable) const { return results_.find(variable)->second; }
  /// Reads the value from the closure, where it is given a place if it has none. Throws Obstacle.
  llvm::Value* read_common(llvm::Value* value, llvm::IRBuilder<>& builder, llvm::Value* closure);
  /// The address of the closure's copy of a variable.
  llvm::Value* find_copy(llvm::AllocaInst& variable, llvm::IRBuilder<>& builder, llvm::Value* closure);

  /// Fills in the thread's closure, and returns its address.
  llvm::Value* write_closure(llvm::IRBuilder<>& builder) const;

  /// The size of a partial result that is small and may be copied, or else 0.
  std::uint64_t plain_partial_bytes = 0;
  Bounds bounds{};
  llvm::Value* partial_bytes;
  llvm::Align partial_alignment{1};
  std::uint64_t common_begin;
  std::uint64_t end = sizeof(abi::openmp::Closure);

 private:
  std::uint64_t take_room(std::uint64_t size, llvm::Align alignment);

  const Worksharing& loop_;
  llvm::DominatorTree dominators_;
  llvm::Align alignment_{alignof(abi::openmp::Closure)};
  llvm::MapVector<llvm::Value*, Result> results_;
  llvm::MapVector<llvm::Value*, std::uint64_t> values_;
  llvm::MapVector<llvm::AllocaInst*, std::uint64_t> copies_;
  std::vector<std::pair<llvm::Use*, std::uint64_t>> entries_;
};

}  // namespace ferry::compiler::openmp
