#include "compiler/gpu/mirror/sweeps.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/item/formula.hpp"
#include "compiler/specialise/frozen_marks.hpp"

namespace ferry::compiler {
namespace {

constexpr std::uint64_t most_repeats = abi::address_limit;  // so that the size cannot wrap

/// Whether each iteration makes the access, and only the count of them ends the loop.
bool is_certain(const llvm::Instruction& access, const llvm::Loop& loop,
                const llvm::DominatorTree& dominators) {
  return loop.getLoopPreheader() != nullptr && loop.getLoopLatch() != nullptr && loop.isInnermost() &&
         loop.getExitingBlock() == loop.getLoopLatch() &&
         dominators.dominates(access.getParent(), loop.getLoopLatch()) &&
         llvm::all_of(loop.blocks(), [](const llvm::BasicBlock* block) {
           return llvm::isGuaranteedToTransferExecutionToSuccessor(block);
         });
}

bool uses_stale_word(const llvm::SCEV* formula) {
  return llvm::SCEVExprContains(formula, [](const llvm::SCEV* part) {
    const auto* unknown = llvm::dyn_cast<llvm::SCEVUnknown>(part);
    return unknown != nullptr && may_be_stale(*unknown->getValue());
  });
}

}  // namespace

std::optional<Sweep> write_sweep(const Access& access, LoopAnalyses& analyses) {
  const llvm::Instruction& instruction = access.instruction();
  const llvm::Loop* loop = analyses.loops.getLoopFor(instruction.getParent());
  if (loop == nullptr || !llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) || instruction.isAtomic() ||
      instruction.isVolatile()) {
    return std::nullopt;
  }
  llvm::ScalarEvolution& evolution = analyses.evolution;
  const auto* address = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(*access.pointer));
  if (address == nullptr || address->getLoop() != loop) return std::nullopt;
  const auto* step = llvm::dyn_cast<llvm::SCEVConstant>(address->getStepRecurrence(evolution));
  const llvm::SCEV* repeats = evolution.getBackedgeTakenCount(loop);
  if (step == nullptr || step->getAPInt().abs().ugt(abi::page_size) ||
      step->getAPInt().countr_zero() < Log2(access.alignment) ||
      llvm::isa<llvm::SCEVCouldNotCompute>(repeats) || evolution.getTypeSizeInBits(repeats->getType()) > 64 ||
      !is_certain(instruction, *loop, analyses.dominators)) {
    return std::nullopt;
  }

  llvm::Type* type = step->getType();
  const llvm::SCEV* travel =
      evolution.getMulExpr(evolution.getUMinExpr(evolution.getNoopOrZeroExtend(repeats, type),
                                                 evolution.getConstant(type, most_repeats)),
                           evolution.getConstant(step->getAPInt().abs()));
  const llvm::SCEV* start = step->getAPInt().isNegative()
                                ? evolution.getMinusSCEV(address->getStart(), travel)
                                : address->getStart();
  const llvm::SCEV* size = evolution.getAddExpr(travel, evolution.getSCEV(access.size));

  llvm::Instruction* place = loop->getLoopPreheader()->getTerminator();
  llvm::SCEVExpander expander(evolution, "sweep", false);
  if (!expander.isSafeToExpandAt(start, place) || !expander.isSafeToExpandAt(size, place))
    return std::nullopt;
  return Sweep{place, expander.expandCodeFor(start, nullptr, place),
               expander.expandCodeFor(size, nullptr, place), uses_stale_word(start) || uses_stale_word(size)};
}

}  // namespace ferry::compiler
