#include "compiler/specialise/short_lists.hpp"

#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include "compiler/ir/passes.hpp"
#include "compiler/item/argument_words.hpp"
#include "compiler/item/formula.hpp"

namespace ferry::compiler {
namespace {

constexpr unsigned longest_list = 32;
constexpr unsigned most_instructions = 4000;

/// The loop whose counter selects the value, if the value depends on nothing else that is unknown.
llvm::Loop* selecting_loop(const Job& job, llvm::Value& target, const llvm::LoopInfo& loops) {
  llvm::Loop* found = nullptr;
  std::vector<llvm::Value*> pending{&target};
  for (int visits = 0; !pending.empty(); ++visits) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(pending.back());
    if (pending.back() == job.item->getArg(0) || visits == 32) return nullptr;
    pending.pop_back();
    if (instruction == nullptr || as_word(*instruction)) continue;
    if (llvm::isa<llvm::PHINode>(instruction)) {
      llvm::Loop* loop = loops.getLoopFor(instruction->getParent());
      if (!loops.isLoopHeader(instruction->getParent()) || (found != nullptr && found != loop))
        return nullptr;
      found = loop;
    } else if (llvm::isa<llvm::LoadInst, llvm::GetElementPtrInst, llvm::CastInst, llvm::BinaryOperator>(
                   instruction)) {
      llvm::append_range(pending, instruction->operands());
    } else {
      return nullptr;
    }
  }
  return found;
}

std::vector<llvm::Loop*> loops_over_lists(const Job& job, const llvm::LoopInfo& loops) {
  std::vector<llvm::Loop*> found;
  for (llvm::Instruction& instruction : llvm::instructions(*job.item)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr || !call->isIndirectCall()) continue;
    llvm::Loop* loop = selecting_loop(job, *call->getCalledOperand(), loops);
    if (loop != nullptr && loop->contains(call)) found.push_back(loop);
  }
  return found;
}

/// Where a call may throw, LLVM does not assume that a pointer which steps towards an end will meet it.
const llvm::SCEV* likely_repeats(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  const llvm::ICmpInst* test = loop.getLatchCmpInst();
  if (test == nullptr || !test->getOperand(0)->getType()->isPointerTy())
    return evolution.getCouldNotCompute();
  const auto side = [&](unsigned k) {
    return evolution.getLosslessPtrToIntExpr(evolution.getSCEV(test->getOperand(k)));
  };
  if (llvm::isa<llvm::SCEVCouldNotCompute>(side(0)) || llvm::isa<llvm::SCEVCouldNotCompute>(side(1)))
    return evolution.getCouldNotCompute();
  const auto* gap = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getMinusSCEV(side(0), side(1)));
  if (gap == nullptr || !gap->isAffine()) return evolution.getCouldNotCompute();
  const llvm::SCEV* step = gap->getStepRecurrence(evolution);
  return evolution.isKnownNegative(step)
             ? evolution.getUDivExpr(gap->getStart(), evolution.getNegativeSCEV(step))
             : evolution.getUDivExpr(evolution.getNegativeSCEV(gap->getStart()), step);
}

/// A length is one number, or the distance between two pointers.
bool fix_length(Job& job, const abi::Formula& repeats) {
  std::map<std::uint32_t, std::vector<llvm::Instruction*>> reads;
  for (llvm::Instruction& instruction : llvm::instructions(*job.item)) {
    const std::optional<std::uint32_t> word = as_word(instruction);
    if (word && llvm::is_contained(repeats, abi::Operation{abi::Operation::word, *word})) {
      reads[*word].push_back(&instruction);
    }
  }
  const bool is_distance = reads.size() == 2;
  for (const auto& [word, instructions] : reads) {
    for (const llvm::Instruction* read : instructions) {
      if (is_distance ? !read->getType()->isPointerTy() : !read->getType()->isIntegerTy()) return false;
    }
  }
  if (reads.size() != 1 && !is_distance) return false;

  std::uint32_t begin = reads.begin()->first;
  std::uint32_t end = reads.rbegin()->first;
  if (job.words[end] < job.words[begin]) std::swap(begin, end);
  abi::Expression length{.terms = {{end}}};
  if (is_distance) length.terms.push_back({.word = begin, .factor = ~std::uint64_t{0}});
  const std::uint64_t now = evaluate(job, length);
  add_guard(job, {.value = length, .expected = {.constant = now}});
  for (llvm::Instruction* read : reads[end]) {
    llvm::IRBuilder<> builder(read);
    read->replaceAllUsesWith(
        is_distance ? builder.CreatePtrAdd(read_word(builder, begin, read->getType()), builder.getInt64(now))
                    : llvm::ConstantInt::get(read->getType(), now));
    read->eraseFromParent();
  }
  return true;
}

bool unroll(Job& job, llvm::Loop& loop, unsigned count, LoopAnalyses& analyses) {
  const llvm::TargetTransformInfo costs = job.machine.getTargetTransformInfo(*job.item);
  llvm::OptimizationRemarkEmitter remarks(job.item);
  llvm::UnrollLoopOptions options{};
  options.Count = count;
  options.Force = options.ForgetAllSCEV = true;
  return llvm::UnrollLoop(&loop, options, &analyses.loops, &analyses.evolution, &analyses.dominators,
                          &analyses.assumptions, &costs, &remarks,
                          true) != llvm::LoopUnrollResult::Unmodified;
}

}  // namespace

bool unroll_short_list(Job& job) {
  if (loops_over_lists(job, LoopAnalyses(*job.item).loops).empty()) return false;
  run_passes(*job.item, job.machine, "loop(loop-rotate),instsimplify,loop-simplify,lcssa");
  LoopAnalyses analyses(*job.item);
  for (llvm::Loop* loop : loops_over_lists(job, analyses.loops)) {
    const llvm::SCEV* known = analyses.evolution.getSymbolicMaxBackedgeTakenCount(loop);
    const llvm::SCEV* repeats =
        llvm::isa<llvm::SCEVCouldNotCompute>(known) ? likely_repeats(*loop, analyses.evolution) : known;
    FormulaWriter writer(job, analyses.evolution);
    if (llvm::isa<llvm::SCEVCouldNotCompute>(repeats) || writer.bits_of(repeats) > 64) continue;
    writer.write_count(repeats);
    const abi::Bounds bounds = abi::evaluate(writer.formula, job.words, 0, INT32_MAX);
    if (bounds.low != bounds.high || bounds.low < 0 || bounds.low >= longest_list) continue;

    const unsigned count = bounds.low + 1;
    std::size_t size = 0;
    for (const llvm::BasicBlock* block : loop->blocks()) size += block->size();
    if (job.item->getInstructionCount() + count * size > most_instructions) continue;
    if (llvm::isa<llvm::SCEVConstant>(known) ? unroll(job, *loop, count, analyses)
                                             : fix_length(job, writer.formula)) {
      return true;
    }
  }
  return false;
}

}  // namespace ferry::compiler
