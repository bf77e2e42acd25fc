#include "compiler/openmp/loop/plan.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/openmp/loop/chunks.hpp"
#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/prepare.hpp"

namespace ferry::compiler::openmp {
namespace {

using abi::openmp::Schedule;
using abi::openmp::Shape;
using llvm::Instruction;
namespace trait = abi::openmp::trait;

/// Under `schedule(static, 1)`, `slot[i % threads]` is a thread's own.
void refuse_slots_by_remainder(const Worksharing& loop) {
  const auto is_any = [](const Instruction&) { return true; };
  const auto keeps_distinct = [](const Instruction& step) {
    return !llvm::is_contained({Instruction::SRem, Instruction::URem, Instruction::And}, step.getOpcode());
  };
  for (Instruction* instruction : loop.instructions()) {
    if (!instruction->mayWriteToMemory() || instruction->isAtomic()) continue;
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(instruction);
    for (llvm::Value* place : instruction->operand_values()) {
      if (store != nullptr && (place != store->getPointerOperand() ||
                               llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(place))))
        continue;
      if (follows_index(place, loop, is_any) && !follows_index(place, loop, keeps_distinct))
        throw Obstacle{
            "iterations that its schedule gives to one thread may write to one place; drop the chunk size"};
    }
  }
}

/// With `i % (count / threads)`, an iteration can tell that the one before ran on its own thread.
void refuse_knowledge_of_shares(const Worksharing& loop) {
  for (Instruction* division : loop.instructions()) {
    if (!division->isIntDivRem() ||
        !follows_index(division->getOperand(0), loop, [](const Instruction&) { return true; }))
      continue;
    llvm::SetVector<llvm::Value*> sources;
    sources.insert(division->getOperand(1));
    for (std::size_t next = 0; next < sources.size(); ++next) {
      if (llvm::is_contained({"omp_get_num_threads", "omp_get_max_threads"}, callee_name(sources[next])))
        throw Obstacle{"an iteration works out its place among its thread's, from the number of threads"};
      if (llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::SelectInst>(sources[next]))
        sources.insert_range(llvm::cast<Instruction>(sources[next])->operand_values());
    }
  }
}

void refuse_reading_of_flags(llvm::Function& function) {
  for (const Instruction& step : llvm::instructions(function)) {
    if (llvm::is_contained({"fetestexcept", "fegetexceptflag"}, callee_name(&step)))
      throw Obstacle{"its threads read their floating-point flags"};
  }
}

bool keeps_place(const Carried& number, const Worksharing& loop) {
  return number.kind != Carried::scratch &&
         follows_index(number.phi->getIncomingValueForBlock(loop.latch), loop,
                       [](const Instruction& step) { return !llvm::isa<llvm::LoadInst>(step); });
}

bool is_costly_call(const Instruction* step) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(step);
  if (call == nullptr || llvm::isa<llvm::IntrinsicInst>(call) || call->doesNotReturn()) return false;
  // A root is one instruction, and a call only for errno's sake.
  const llvm::Function* callee = call->getCalledFunction();
  return callee == nullptr || !callee->isDeclaration() ||
         !llvm::is_contained({"sqrt", "sqrtf"}, callee->getName());
}

bool is_light(const Worksharing& loop, const llvm::LoopInfo& cycles) {
  return cycles.getLoopFor(loop.header)->isInnermost() && llvm::none_of(loop.instructions(), is_costly_call);
}

}  // namespace

Plan plan_loop(const Worksharing& loop, llvm::ArrayRef<Worksharing> all_loops,
               llvm::FunctionAnalysisManager& analyses) {
  llvm::Function& function = *loop.header->getParent();
  Plan plan{loop};
  for (llvm::CallBase* reduce : find_constructs(function, "reduce")) {
    if (is_reduction_of(*reduce, *loop.start)) plan.reduce = reduce;
  }
  plan.carried = sort_carried(loop, analyses.getResult<llvm::DominatorTreeAnalysis>(function));
  plan.memory = sort_private_memory(loop, plan.reduce, all_loops, analyses);
  refuse_reading_of_flags(function);
  if (loop.schedule != Schedule::any) refuse_knowledge_of_shares(loop);
  if (loop.schedule == Schedule::cyclic) refuse_slots_by_remainder(loop);

  // A thread may publish what it has carried, and a later loop rely on which iterations that came from.
  const bool by_thread =
      llvm::any_of(plan.carried, [](const Carried& number) { return number.kind != Carried::scratch; }) ||
      llvm::any_of(plan.memory, [](const Private& memory) { return memory.kind == Private::tally; });
  if (by_thread && loop.is_chosen_at_run_time)
    throw Obstacle{"its threads keep running results, under a schedule that is chosen at run time"};
  plan.keeps_chunks = loop.chunk != nullptr;
  if (plan.keeps_chunks && !(by_thread && loop.schedule == Schedule::cyclic)) {
    if (std::optional<std::set<std::string>> conditions = conditions_to_ignore_chunks(plan, analyses)) {
      plan.keeps_chunks = !conditions->empty();
      plan.unless = std::move(*conditions);
    }
  }
  if (by_thread) {
    plan.shape = loop.schedule == Schedule::even ? Shape::shares : Shape::blocks;
  } else if (plan.keeps_chunks) {
    plan.shape = Shape::blocks;
  } else if (plan.reduce != nullptr) {
    plan.shape = Shape::stripes;
  }

  if (by_thread) plan.traits |= trait::by_thread;
  if (llvm::any_of(plan.carried, [&](const Carried& number) { return keeps_place(number, loop); }))
    plan.traits |= trait::keeps_place;
  if (loop.is_among_teams) plan.traits |= trait::among_teams;
  if (llvm::any_of(loop.slots.is_last->users(), llvm::IsaPred<llvm::LoadInst>))
    plan.traits |= trait::keeps_last;
  if (is_light(loop, analyses.getResult<llvm::LoopAnalysis>(function))) plan.traits |= trait::is_light;
  return plan;
}

}  // namespace ferry::compiler::openmp
