// The one order in which a group of lanes visits a function's blocks.
#pragma once

#include <vector>

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace ferry::compiler::cpu {

/// Every edge leads forwards, since a loop's back edge leads to a place of its own after its blocks, from
/// which the loop repeats. A loop's places are adjacent. The blocks of leaving lanes come last.
class BlockOrder {
 public:
  struct Place {
    llvm::BasicBlock* block;  // for a repeat, the loop's header
    bool is_repeat;
  };

  explicit BlockOrder(llvm::Function& body);

  unsigned size() const { return places_.size(); }
  const Place& operator[](unsigned position) const { return places_[position]; }
  unsigned position(const llvm::BasicBlock* block) const { return positions_.at(block); }
  unsigned repeat_position(const llvm::Loop& loop) const { return repeats_.at(loop.getHeader()); }
  /// The position to which an edge leads.
  unsigned target(const llvm::BasicBlock* from, const llvm::BasicBlock* to) const;
  bool is_leaving(unsigned position) const { return position >= first_leaving_; }

  const llvm::DominatorTree& dominators() const { return dominators_; }
  const llvm::LoopInfo& loops() const { return loops_; }

 private:
  void append(llvm::ArrayRef<llvm::BasicBlock*> blocks, const llvm::Loop* loop);

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::vector<Place> places_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> positions_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> repeats_;
  unsigned first_leaving_ = 0;
};

}  // namespace ferry::compiler::cpu
