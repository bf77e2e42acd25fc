#include "compiler/cpu/regroup.hpp"

#include <cmath>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/cpu/analyse/cost_model.hpp"
#include "compiler/cpu/analyse/plan.hpp"
#include "compiler/cpu/analyse/queue.hpp"
#include "compiler/cpu/emit/widen.hpp"
#include "compiler/ir/passes.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr unsigned max_instructions = 600;  // the kernel holds the item twice
constexpr double max_slowdown_of_turn = 2;

const llvm::Loop* find_main_loop(const Plan& plan, unsigned lanes) {
  const llvm::Loop* main = nullptr;
  double most = 0;
  for (const llvm::Loop* loop : plan.order.loops()) {
    if (plan.schedule[plan.order.position(loop->getHeader())].is_converged) continue;
    const double turn = split_cost(plan, *loop, lanes).turn;
    if (turn > most) main = loop, most = turn;
  }
  return main;
}

/// Whether the instruction may run once, ahead of all items.
bool can_run_first(const llvm::Instruction& instruction) {
  const llvm::Function& body = *instruction.getFunction();
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return load->isSimple() && (load->getParent()->isEntryBlock() ||
                                load->getPointerOperand()->stripInBoundsConstantOffsets() == body.getArg(1));
  }
  return !instruction.mayReadOrWriteMemory() && llvm::isSafeToSpeculativelyExecute(&instruction);
}

class LaneWriter {
 public:
  LaneWriter(const Plan& plan, const llvm::Loop& loop)
      : plan_(plan),
        loop_(loop),
        lane_(*llvm::CloneFunction(&plan.body, copies_)),
        builder_(lane_.getContext()) {}

  /// Gives the main loop's header in the new function.
  llvm::BasicBlock& write() {
    llvm::BasicBlock* before = &lane_.getEntryBlock();
    auto* start = llvm::BasicBlock::Create(lane_.getContext(), "start", &lane_, before);
    keep_uniform_values(*start);
    builder_.SetInsertPoint(start);
    paused_ = builder_.CreateAlloca(builder_.getInt1Ty());
    builder_.CreateStore(builder_.getFalse(), paused_);
    llvm::BasicBlock* top = new_block("top");
    builder_.CreateBr(top);

    llvm::BasicBlock* header = copy_of(loop_.getHeader());
    std::vector<llvm::AllocaInst*> slots;
    for (llvm::PHINode& phi : llvm::make_early_inc_range(header->phis())) {
      slots.push_back(llvm::DemotePHIToStack(&phi));
    }
    llvm::BasicBlock* resume = llvm::SplitEdge(copy_of(loop_.getLoopPreheader()), header);
    llvm::BasicBlock* again = new_block("again");
    llvm::BasicBlock* finish = new_block("finish");
    add_pause(*header, *again);
    for (llvm::BasicBlock& block : lane_) {
      if (!llvm::isa_and_nonnull<llvm::ReturnInst>(block.getTerminator())) continue;
      llvm::ReplaceInstWithInst(block.getTerminator(), llvm::BranchInst::Create(finish));
    }
    builder_.SetInsertPoint(again);
    builder_.CreateBr(top);
    builder_.SetInsertPoint(finish);
    builder_.CreateStore(builder_.getFalse(), paused_);
    builder_.CreateBr(again);
    add_choice_of_item(*top, *before, *resume);

    keep_across_pauses(slots);
    // Or else every turn would keep the state of the lanes that finish. LLVM would optimise poison away.
    builder_.SetInsertPoint(finish->getTerminator());
    for (llvm::AllocaInst* slot : slots) {
      if (slot != nullptr) builder_.CreateStore(llvm::Constant::getNullValue(slot->getAllocatedType()), slot);
    }
    return *header;
  }

 private:
  template <class Value>
  Value* copy_of(Value* original) {
    return llvm::cast<Value>(copies_[original]);
  }
  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(lane_.getContext(), name, &lane_);
  }

  /// Computed for each new item, they would count as differing from lane to lane.
  void keep_uniform_values(llvm::BasicBlock& start) {
    const auto is_ready = [&](llvm::Value* operand) {
      const auto* instruction = llvm::dyn_cast<llvm::Instruction>(operand);
      return instruction == nullptr || instruction->getParent() == &start;
    };
    for (unsigned position = 0; position < plan_.order.position(loop_.getHeader()); ++position) {
      if (plan_.order[position].is_repeat) continue;
      for (llvm::Instruction& original : *plan_.order[position].block) {
        llvm::Instruction* copy = copy_of(&original);
        if (llvm::isa<llvm::AllocaInst>(original) ||
            (plan_.form(original) == Form::once && can_run_first(original) &&
             llvm::all_of(copy->operand_values(), is_ready))) {
          copy->moveBefore(start, start.end());
          copy->dropUBImplyingAttrsAndUnknownMetadata({llvm::LLVMContext::MD_tbaa});
        }
      }
    }
  }

  void add_pause(llvm::BasicBlock& header, llvm::BasicBlock& again) {
    llvm::BasicBlock* test = new_block("test");
    llvm::BasicBlock* pause = new_block("pause");
    copy_of(loop_.getLoopLatch())->getTerminator()->replaceSuccessorWith(&header, test);
    builder_.SetInsertPoint(test);
    builder_.CreateCondBr(ask_queue(builder_, Question::few_lanes), pause, &header);
    builder_.SetInsertPoint(pause);
    builder_.CreateStore(builder_.getTrue(), paused_);
    builder_.CreateBr(&again);
  }

  void add_choice_of_item(llvm::BasicBlock& top, llvm::BasicBlock& before, llvm::BasicBlock& resume) {
    llvm::BasicBlock* take = new_block("take");
    llvm::BasicBlock* done = new_block("done");
    builder_.SetInsertPoint(&top);
    builder_.CreateCondBr(builder_.CreateLoad(builder_.getInt1Ty(), paused_), &resume, take);
    builder_.SetInsertPoint(take);
    llvm::Value* index = ask_queue(builder_, Question::next_item);
    lane_.getArg(0)->replaceAllUsesWith(index);
    builder_.CreateCondBr(builder_.CreateIsNeg(index), done, &before);
    builder_.SetInsertPoint(done);
    builder_.CreateRetVoid();
  }

  /// A lane that resumes has not just passed the definitions before the loop.
  void keep_across_pauses(std::vector<llvm::AllocaInst*>& slots) {
    const llvm::DominatorTree dominators(lane_);
    for (llvm::Instruction* value : llvm::to_vector(llvm::make_pointer_range(llvm::instructions(lane_)))) {
      if (llvm::any_of(value->uses(), [&](llvm::Use& use) { return !dominators.dominates(value, use); })) {
        slots.push_back(llvm::DemoteRegToStack(*value));
      }
    }
  }

  const Plan& plan_;
  const llvm::Loop& loop_;
  llvm::ValueToValueMapTy copies_;
  llvm::Function& lane_;
  llvm::IRBuilder<> builder_;
  llvm::AllocaInst* paused_ = nullptr;
};

}  // namespace

std::optional<Regrouping> regroup(const Plan& plan, unsigned lanes, llvm::TargetMachine& machine,
                                  bool whatever_the_cost) {
  const llvm::Loop* loop =
      plan.body.getInstructionCount() <= max_instructions ? find_main_loop(plan, lanes) : nullptr;
  if (loop == nullptr) return std::nullopt;
  llvm::BasicBlock& header = LaneWriter(plan, *loop).write();
  llvm::Function& lane = *header.getParent();
  run_passes(lane, machine, "mem2reg,loop-simplify,lcssa");
  const std::unique_ptr<Plan> lane_plan = plan_alternative(plan, lane, Groups::any);
  if (!lane_plan) return std::nullopt;

  const LoopCost plain = split_cost(plan, *loop, lanes);
  const LoopCost regrouped = split_cost(*lane_plan, *lane_plan->order.loops().getLoopFor(&header), lanes);
  if (!whatever_the_cost && regrouped.turn > max_slowdown_of_turn * plain.turn) return std::nullopt;

  // Lanes are refilled whenever they have dwindled to `refill_share`, so the rest runs for what is missing.
  const double busy_share = (1 + refill_share) / 2;
  const double price_of_busy_lane = whatever_the_cost ? 1 : regrouped.turn / plain.turn / busy_share;
  const double extra_turns = (regrouped.rest / (1 - refill_share) - plain.rest) / plain.turn;
  llvm::IRBuilder<> builder(loop->getHeader(), loop->getHeader()->getFirstInsertionPt());
  ask_queue(builder, Question::count_turn, builder.getInt64(std::lround(price_of_lane * price_of_busy_lane)));
  return Regrouping{&widen(*lane_plan, lanes),
                    whatever_the_cost ? 0 : std::lround(std::max(extra_turns, 0.0) * price_of_lane * lanes)};
}

}  // namespace ferry::compiler::cpu
