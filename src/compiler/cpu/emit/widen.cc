// Control flow. The lanes that wait at a place, and the values that they bring for its phis, are kept in
// stack slots, which LLVM later turns into registers. A slot is cleared when it is read, so that nothing
// seems to live from one turn of a loop to the next.
#include "compiler/cpu/emit/widen.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "compiler/cpu/analyse/subnormal_decay.hpp"
#include "compiler/cpu/emit/grid_rows.hpp"
#include "compiler/cpu/emit/lane_by_lane.hpp"
#include "compiler/cpu/emit/widen_instruction.hpp"
#include "compiler/cpu/emit/widen_record.hpp"

namespace ferry::compiler::cpu {
namespace {

class Widener {
 public:
  Widener(const Plan& plan, unsigned lanes, llvm::Function& group)
      : plan_(plan), order_(plan.order), builder_(plan, lanes, group), group_(group), masks_(order_.size()) {}

  void emit() {
    llvm::Value* index = group_.getArg(0);
    builder_.define(plan_.body.getArg(0),
                    {.scalar = index,
                     .wide = builder_.CreateAdd(builder_.splat(index), builder_.steps(index->getType(), 1)),
                     .is_exact = builder_.getTrue()});
    builder_.define(plan_.body.getArg(1), {.scalar = group_.getArg(1)});
    for (unsigned position = 0; position < order_.size(); ++position) prepare(position);
    starts_.push_back(builder_.new_block("end"));
    builder_.CreateStore(group_.getArg(2), waiting_lanes_.front());
    builder_.CreateStore(group_.getArg(2), group_lanes_);
    builder_.CreateBr(starts_.front());

    for (unsigned position = 0; position < order_.size(); ++position) emit_step(position);
    builder_.SetInsertPoint(starts_.back());
    emit_return(builder_);
  }

 private:
  llvm::Constant* no_lanes() const { return llvm::Constant::getNullValue(group_.getArg(2)->getType()); }

  void prepare(unsigned position) {
    const BlockOrder::Place& place = order_[position];
    starts_.push_back(builder_.new_block(place.is_repeat ? "repeat" : place.block->getName()));
    waiting_lanes_.push_back(builder_.new_slot(no_lanes()->getType(), no_lanes()));
    if (place.is_repeat) return;
    const auto new_slot = [&](llvm::Type* type) {
      return builder_.new_slot(type, llvm::PoisonValue::get(type));
    };
    for (llvm::PHINode& phi : place.block->phis()) {
      const Shape shape = plan_.shape(&phi);
      phi_slots_[&phi] = {.scalar = shape.is_varying() ? nullptr : new_slot(phi.getType()),
                          .wide = shape.is_uniform() ? nullptr : new_slot(builder_.wide_type(phi.getType())),
                          .is_exact = shape.is_strided() ? new_slot(builder_.getInt1Ty()) : nullptr};
    }
  }

  llvm::Value* read(llvm::Value* slot) {
    return builder_.CreateLoad(llvm::cast<llvm::AllocaInst>(slot)->getAllocatedType(), slot);
  }

  llvm::Value* take(llvm::Value* slot) {
    if (slot == nullptr) return nullptr;
    llvm::Value* value = read(slot);
    builder_.CreateStore(llvm::PoisonValue::get(value->getType()), slot);
    return value;
  }

  /// Until the row division, all of the group's lanes are together, and that may drop some of them.
  llvm::Value* lanes_at(unsigned position) {
    const bool may_drop = row_division_ != nullptr && position <= order_.position(row_division_->getParent());
    return may_drop ? read(group_lanes_) : masks_[position];
  }

  void emit_step(unsigned position) {
    const Step& step = plan_.schedule[position];
    llvm::BasicBlock& block = *order_[position].block;
    builder_.SetInsertPoint(starts_[position]);
    masks_[position] = step.same_lanes_as ? lanes_at(*step.same_lanes_as) : read(waiting_lanes_[position]);
    builder_.CreateStore(no_lanes(), waiting_lanes_[position]);
    builder_.mask = masks_[position];
    builder_.is_converged = step.is_converged;
    if (!order_[position].is_repeat) {
      for (llvm::PHINode& phi : block.phis()) {
        const GroupValue slots = phi_slots_.at(&phi);
        builder_.define(
            &phi, {.scalar = take(slots.scalar), .wide = take(slots.wide), .is_exact = take(slots.is_exact)});
      }
    }
    if (step.is_skipped_if_empty) emit_skip(position);

    if (order_[position].is_repeat) {
      builder_.CreateStore(builder_.mask, waiting_lanes_[order_.position(&block)]);
      builder_.CreateBr(starts_[order_.position(&block)]);
      return;
    }
    for (llvm::Instruction& instruction : block) {
      if (&instruction == row_division_) {
        end_group_with_row(builder_, instruction);
        builder_.CreateStore(builder_.mask, group_lanes_);
      }
      widen_instruction(builder_, instruction);
      test_arrays_apart(builder_, instruction);
    }
    emit_branch(step, block);
  }

  void emit_skip(unsigned position) {
    llvm::BasicBlock* run = builder_.new_block();
    llvm::BasicBlock* skip = builder_.new_block("skip");
    builder_.CreateCondBr(builder_.any(builder_.mask), run, skip);
    builder_.SetInsertPoint(skip);
    if (order_[position].is_repeat) {
      for (llvm::PHINode& phi : order_[position].block->phis()) {
        const GroupValue slots = phi_slots_.at(&phi);
        for (llvm::Value* slot : {slots.scalar, slots.wide, slots.is_exact}) take(slot);
      }
    }
    builder_.CreateBr(starts_[plan_.schedule[position].next({})]);
    builder_.SetInsertPoint(run);
  }

  void emit_branch(const Step& step, llvm::BasicBlock& block) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    llvm::Value* mask = builder_.mask;
    const auto follow = [&](unsigned edge, llvm::Value* lanes) {
      return send(step, block, *branch->getSuccessor(edge), lanes);
    };
    const auto go_on = [&](llvm::ArrayRef<unsigned> targets) {
      builder_.CreateBr(starts_[step.next(targets)]);
    };

    if (branch == nullptr) return go_on({});
    if (branch->isUnconditional()) return go_on(follow(0, mask));
    if (plan_.shape(branch).is_uniform()) {
      llvm::BranchInst* copy = builder_.CreateCondBr(builder_.scalar(branch->getCondition()),
                                                     builder_.new_block(), builder_.new_block());
      copy->copyMetadata(*branch, {llvm::LLVMContext::MD_prof});
      for (const unsigned edge : {0, 1}) {
        builder_.SetInsertPoint(copy->getSuccessor(edge));
        go_on(follow(edge, mask));
      }
      return;
    }
    llvm::Value* condition = builder_.CreateFreeze(builder_.wide(branch->getCondition()));
    go_on({follow(0, builder_.CreateAnd(mask, condition)),
           follow(1, builder_.CreateAnd(mask, builder_.CreateNot(condition)))});
  }

  /// Makes `lanes` wait at the far end of an edge, and gives its position.
  unsigned send(const Step& step, llvm::BasicBlock& from, llvm::BasicBlock& to, llvm::Value* lanes) {
    const unsigned target = order_.target(&from, &to);
    const bool has_company = step.waiting.test(target);
    builder_.CreateStore(has_company ? builder_.CreateOr(read(waiting_lanes_[target]), lanes) : lanes,
                         waiting_lanes_[target]);

    for (llvm::PHINode& phi : to.phis()) {
      llvm::Value* incoming = phi.getIncomingValueForBlock(&from);
      const GroupValue slots = phi_slots_.at(&phi);
      // Of the edges to a phi that is not varying, only one carries lanes.
      const auto put_scalar = [&](llvm::Value* value, llvm::Value* slot) {
        builder_.CreateStore(
            has_company ? builder_.CreateSelect(builder_.any(lanes), value, read(slot)) : value, slot);
      };
      if (slots.scalar != nullptr) put_scalar(builder_.scalar(incoming), slots.scalar);
      if (slots.is_exact != nullptr) put_scalar(builder_.is_exact(incoming), slots.is_exact);
      if (slots.wide == nullptr) continue;
      llvm::Value* value = builder_.wide(incoming);
      if (order_[target].is_repeat && !plan_.schedule[order_.position(&to)].is_converged &&
          may_decay(phi, *incoming)) {
        value = builder_.blend(masks_[order_.position(&to)], value,
                               llvm::Constant::getNullValue(value->getType()));
      }
      // The block's mask is known sooner than the edge's. A lane that comes later writes its value again.
      builder_.CreateStore(has_company ? builder_.blend(builder_.mask, value, read(slots.wide)) : value,
                           slots.wide);
    }
    return target;
  }

  const Plan& plan_;
  const BlockOrder& order_;
  GroupBuilder builder_;
  llvm::Function& group_;
  // A regular group has no masks, and leaves the end of a row to another form.
  const llvm::Instruction* row_division_ =
      plan_.groups == Groups::regular ? nullptr : find_row_division(plan_, builder_.lanes);
  llvm::AllocaInst* group_lanes_ = builder_.new_slot(group_.getArg(2)->getType());
  std::vector<llvm::BasicBlock*> starts_;
  std::vector<llvm::AllocaInst*> waiting_lanes_;
  std::vector<llvm::Value*> masks_;
  llvm::DenseMap<const llvm::PHINode*, GroupValue> phi_slots_;
};

/// A skipped block may no longer dominate the uses of its values. No lane reaches such a use without
/// having passed the block in the same turn of its loop, so on other paths the value is poison.
void restore_dominance(llvm::Function& group) {
  const llvm::DominatorTree dominators(group);
  const llvm::LoopInfo loops(dominators);
  for (llvm::Instruction* definition : llvm::to_vector(llvm::make_pointer_range(llvm::instructions(group)))) {
    llvm::SmallVector<llvm::Use*> strays;
    for (llvm::Use& use : definition->uses()) {
      if (!dominators.dominates(definition, use)) strays.push_back(&use);
    }
    if (strays.empty()) continue;
    llvm::SSAUpdater updater;
    updater.Initialize(definition->getType(), definition->getName());
    const llvm::Loop* loop = loops.getLoopFor(definition->getParent());
    updater.AddAvailableValue(loop != nullptr ? loop->getHeader() : &group.getEntryBlock(),
                              llvm::PoisonValue::get(definition->getType()));
    updater.AddAvailableValue(definition->getParent(), definition);
    for (llvm::Use* use : strays) updater.RewriteUse(*use);
  }
}

}  // namespace

llvm::Function& widen(const Plan& plan, unsigned lanes) {
  llvm::Function& body = plan.body;
  llvm::Type* mask_type = llvm::FixedVectorType::get(llvm::Type::getInt1Ty(body.getContext()), lanes);
  llvm::Type* pointer = body.getArg(1)->getType();
  auto* type = llvm::FunctionType::get(mask_type->getScalarType(),
                                       {body.getArg(0)->getType(), pointer, mask_type, pointer}, false);
  auto* group = llvm::Function::Create(type, llvm::GlobalValue::InternalLinkage, "group", body.getParent());
  Widener(plan, lanes, *group).emit();
  restore_dominance(*group);
  return *group;
}

}  // namespace ferry::compiler::cpu
