// Finds the addresses that an access can reach, in terms that the host evaluates before each launch. Such an
// access needs no check, and its memory no round to find.
#pragma once

#include <memory>

#include "compiler/gpu/mirror/sweeps.hpp"

namespace llvm {
class Loop;
class ScalarEvolution;
}  // namespace llvm

namespace ferry::compiler {

/// The item must not change while this exists, other than by its sweeps.
class RangeFinder {
 public:
  explicit RangeFinder(const Job& job);
  ~RangeFinder();

  /// Nothing unless the range is known, and is not much more than the loop will use.
  std::optional<abi::Range> find(const Access& access) const;
  /// The same, where addresses may be made of loaded integers. It adds the arrays of those to the list, and
  /// leaves it to the host to judge the range.
  std::optional<abi::Range> find(const Access& access, std::vector<abi::IndexArray>& index_arrays) const;
  /// See sweeps.hpp.
  std::optional<Sweep> sweep(const Access& access) const;
  llvm::ScalarEvolution& evolution() const;
  /// The innermost, or null.
  const llvm::Loop* loop_of(const llvm::Instruction& instruction) const;
  /// Whether no item can finish without passing one of these blocks.
  bool always_passes(const llvm::SmallPtrSetImpl<const llvm::BasicBlock*>& blocks) const;

 private:
  class IndexSearch;

  bool fits(const abi::Range& range) const;

  const Job& job_;
  std::unique_ptr<LoopAnalyses> analyses_;
};

}  // namespace ferry::compiler
