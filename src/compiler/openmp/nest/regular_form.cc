#include "compiler/openmp/nest/regular_form.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/loop_analyses.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/openmp/loop/prepare.hpp"
#include "compiler/openmp/nest/affine.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
using llvm::Value;
namespace pattern = llvm::PatternMatch;

constexpr std::uint64_t most_pieces = 16;
constexpr unsigned most_unrolled_turns = 32;
constexpr unsigned most_unrolled_instructions = 2000;

bool is_local(const Value* pointer) {
  return pointer != nullptr && llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer, 0));
}

/// The survey knows only loads and stores, and a struct's assignment is a call.
bool split_copy(llvm::MemCpyInst& copy) {
  const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy.getLength());
  if (length == nullptr || copy.isVolatile()) return false;
  const llvm::Align piece = llvm::commonAlignment(
      std::min({copy.getDestAlign().valueOrOne(), copy.getSourceAlign().valueOrOne(), llvm::Align(8)}),
      length->getZExtValue());
  if (length->getZExtValue() / piece.value() > most_pieces) return false;
  llvm::IRBuilder<> builder(&copy);
  for (std::uint64_t offset = 0; offset < length->getZExtValue(); offset += piece.value()) {
    const auto at = [&](Value* start) {
      return builder.CreateInBoundsPtrAdd(start, builder.getInt64(offset));
    };
    Value* bytes =
        builder.CreateAlignedLoad(builder.getIntNTy(8 * piece.value()), at(copy.getRawSource()), piece);
    builder.CreateAlignedStore(bytes, at(copy.getRawDest()), piece);
  }
  copy.eraseFromParent();
  return true;
}

/// A second counter, or a pointer that moves along, is computed from the index instead.
bool derive_counter(llvm::PHINode& counter, const llvm::Loop& loop, const Counted& counted) {
  auto* next = llvm::dyn_cast<Instruction>(counter.getIncomingValueForBlock(loop.getLoopLatch()));
  auto* move = llvm::dyn_cast_or_null<llvm::GetElementPtrInst>(next);
  Value* step = move != nullptr && move->getNumIndices() == 1 && move->getPointerOperand() == &counter
                    ? move->getOperand(1)
                    : nullptr;
  if (step == nullptr && (next == nullptr || !match(next, pattern::m_c_Add(pattern::m_Specific(&counter),
                                                                           pattern::m_Value(step)))))
    return false;
  Value* start = counter.getIncomingValueForBlock(loop.getLoopPredecessor());
  // One that outlasts the loop may be a reduction's.
  const auto is_inside = [&](const llvm::User* user) { return loop.contains(llvm::cast<Instruction>(user)); };
  if (!loop.isLoopInvariant(step) || !llvm::all_of(counter.users(), is_inside)) return false;

  llvm::IRBuilder<> builder(loop.getHeader(), loop.getHeader()->getFirstInsertionPt());
  Value* turn = counted.step > 0 ? builder.CreateSub(counted.index, counted.start)
                                 : builder.CreateSub(counted.start, counted.index);
  if (move != nullptr) step = builder.CreateSExt(step, builder.getInt64Ty());
  Value* travel = builder.CreateMul(builder.CreateZExtOrTrunc(turn, step->getType()), step);
  replace(counter, move != nullptr ? builder.CreateGEP(move->getSourceElementType(), start, travel)
                                   : builder.CreateAdd(start, travel));
  return true;
}

bool derive_counters(Affine& affine) {
  std::vector<std::pair<llvm::Loop*, Counted>> loops;
  for (llvm::Loop* loop : affine.inner_loops()) {
    if (const Counted* counted = affine.counted(loop); counted != nullptr && std::abs(counted->step) == 1)
      loops.emplace_back(loop, *counted);
  }
  bool has_changed = false;
  for (auto& [loop, counted] : llvm::reverse(loops)) {
    for (llvm::PHINode& counter : llvm::make_early_inc_range(loop->getHeader()->phis()))
      has_changed |= &counter != counted.index && derive_counter(counter, *loop, counted);
  }
  return has_changed;
}

/// A small array that is declared outside the inner loops would seem to tie their turns together. With
/// constant indices it becomes plain values.
bool unroll_over_scratch(Instruction& iteration) {
  llvm::Function& body = *iteration.getFunction();
  LoopAnalyses analyses(body);
  const llvm::Loop* stripe = analyses.loops.getLoopFor(iteration.getParent());
  const unsigned most_instructions = body.getInstructionCount() + most_unrolled_instructions;
  bool has_changed = false;
  const auto outer_first = analyses.loops.getLoopsInPreorder();
  for (llvm::Loop* loop : llvm::reverse(outer_first)) {
    const unsigned turns = analyses.evolution.getSmallConstantTripCount(loop);
    unsigned size = 0;
    bool has_scratch = false;
    for (const llvm::BasicBlock* block : loop->blocks()) {
      size += block->size();
      has_scratch |= llvm::any_of(
          *block, [](const Instruction& step) { return is_local(llvm::getLoadStorePointerOperand(&step)); });
    }
    if (loop == stripe || loop->getParentLoop() == stripe || !loop->isInnermost() || !has_scratch ||
        turns == 0 || turns > most_unrolled_turns ||
        body.getInstructionCount() + turns * size > most_instructions)
      continue;
    has_changed = true;
    unroll_wholly(*loop, analyses);
  }
  return has_changed;
}

}  // namespace

void make_regular(llvm::Function& body, llvm::Function& marker, llvm::FunctionAnalysisManager& analyses) {
  const auto settle = [&] {
    flatten(body, analyses);
    if (!marker.hasOneUse()) throw Unfit();
    return llvm::cast<Instruction>(marker.user_back());
  };
  Instruction* iteration = settle();
  if (unroll_over_scratch(*iteration)) iteration = settle();
  Affine affine(*iteration);
  bool has_changed = derive_counters(affine);
  for (llvm::MemCpyInst* copy : instructions_of<llvm::MemCpyInst>(body))
    has_changed |= affine.is_in_iteration(*copy) && split_copy(*copy);
  if (has_changed) settle();
}

}  // namespace ferry::compiler::openmp
