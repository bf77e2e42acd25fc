#include "compiler/cpu/analyse/schedule.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cpu/analyse/block_order.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr unsigned max_unskipped_instructions = 8;

bool is_cheap_and_safe(const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::PHINode, llvm::MinMaxIntrinsic>(instruction)) return true;
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    return llvm::is_contained(
        {llvm::Intrinsic::fma, llvm::Intrinsic::fabs, llvm::Intrinsic::minnum, llvm::Intrinsic::maxnum},
        call->getIntrinsicID());
  }
  return !instruction.mayReadOrWriteMemory() && !instruction.isIntDivRem() && !instruction.isFPDivRem() &&
         llvm::isSafeToSpeculativelyExecute(&instruction);
}

class Scheduler {
 public:
  Scheduler(const BlockOrder& order, const Shapes& shapes)
      : order_(order), shapes_(shapes), steps_(order.size(), {.waiting = llvm::BitVector(order.size())}) {}

  Schedule run() {
    for (unsigned position = 0; position < order_.size(); ++position) {
      steps_[position].same_lanes_as = find_same_lanes(position);
    }
    // A loop's exits wait during its next turn, so what is known at its end goes back to its start.
    do {
      changed_ = false;
      for (unsigned position = 0; position < order_.size(); ++position) visit(position);
    } while (changed_);
    for (Step& step : steps_) {
      step.is_converged = step.waiting.none() || order_.is_leaving(step.waiting.find_first());
    }
    return std::move(steps_);
  }

 private:
  llvm::SmallVector<unsigned, 2> targets_of(unsigned position) const {
    const llvm::BasicBlock* block = order_[position].block;
    if (order_[position].is_repeat) return {order_.position(block)};
    return llvm::map_to_vector<2>(llvm::successors(block),
                                  [&](auto* successor) { return order_.target(block, successor); });
  }

  bool has_uniform_branch(const llvm::BasicBlock& block) const {
    return llvm::succ_size(&block) == 2 && shapes_.lookup(block.getTerminator()).is_uniform();
  }

  /// The nearest dominator in the same loop, if no edge between the two leads past this block.
  std::optional<unsigned> find_same_lanes(unsigned position) const {
    const llvm::LoopInfo& loops = order_.loops();
    const llvm::BasicBlock* block = order_[position].block;
    if (position == 0 || loops.isLoopHeader(block) || order_.is_leaving(position)) return std::nullopt;
    for (const auto* node = order_.dominators().getNode(block)->getIDom(); node != nullptr;
         node = node->getIDom()) {
      if (loops.getLoopFor(node->getBlock()) != loops.getLoopFor(block)) continue;
      const unsigned start = order_.position(node->getBlock());
      for (unsigned between = start; between < position; ++between) {
        const auto targets = targets_of(between);
        if (targets.empty() || *llvm::max_element(targets) > position) return std::nullopt;
      }
      return start;
    }
    return std::nullopt;
  }

  bool can_run_empty(unsigned position) const {
    const llvm::BasicBlock& block = *order_[position].block;
    if (order_[position].is_repeat || order_.is_leaving(position) || has_uniform_branch(block)) return false;
    const llvm::BasicBlock* successor = block.getSingleSuccessor();
    if (successor != nullptr && order_.loops().isLoopHeader(successor) &&
        order_.position(successor) > position) {
      return false;
    }
    const auto work = llvm::make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator());
    return llvm::hasNItemsOrLess(work, max_unskipped_instructions) && llvm::all_of(work, is_cheap_and_safe);
  }

  bool may_run_empty(unsigned position) const {
    return steps_[position].may_be_empty && !steps_[position].is_skipped_if_empty;
  }

  void visit(unsigned position) {
    Step& step = steps_[position];
    if (step.same_lanes_as) step.may_be_empty = may_run_empty(*step.same_lanes_as);
    step.is_skipped_if_empty = step.may_be_empty && !can_run_empty(position);
    if (step.is_skipped_if_empty) go(step, {}, false);

    const auto targets = targets_of(position);
    if (!order_[position].is_repeat && has_uniform_branch(*order_[position].block)) {
      for (const unsigned target : targets) go(step, target, true);
    } else {
      go(step, targets, targets.size() == 1 && !may_run_empty(position));
    }
  }

  /// With `is_occupied`, the single target is sure to receive a lane.
  void go(const Step& from, llvm::ArrayRef<unsigned> targets, bool is_occupied) {
    const unsigned next = from.next(targets);
    if (next == order_.size()) return;
    llvm::BitVector waiting = from.waiting;
    for (const unsigned target : targets) waiting.set(target);
    waiting.reset(next);

    Step& step = steps_[next];
    const bool may_be_empty = !step.same_lanes_as && !(is_occupied && next == targets.front());
    changed_ |= waiting.test(step.waiting) || (may_be_empty && !step.may_be_empty);
    step.waiting |= waiting;
    step.may_be_empty |= may_be_empty;
  }

  const BlockOrder& order_;
  const Shapes& shapes_;
  Schedule steps_;
  bool changed_ = false;
};

}  // namespace

unsigned Step::next(llvm::ArrayRef<unsigned> targets) const {
  unsigned first = waiting.any() ? waiting.find_first() : waiting.size();
  for (const unsigned target : targets) first = std::min(first, target);
  return first;
}

Schedule make_schedule(const BlockOrder& order, const Shapes& shapes) {
  return Scheduler(order, shapes).run();
}

}  // namespace ferry::compiler::cpu
