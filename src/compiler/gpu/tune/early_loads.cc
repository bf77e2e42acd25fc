#include "compiler/gpu/tune/early_loads.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/gpu/tune/quick_operations.hpp"
#include "compiler/ir/loop_marks.hpp"

namespace ferry::compiler {
namespace {

constexpr unsigned iterations_together = 4;
constexpr unsigned most_loads = 6;  // in one iteration; each holds registers
constexpr unsigned most_instructions = 100;

bool is_outside_load(const llvm::Instruction& instruction) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  return load != nullptr &&
         !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(load->getPointerOperand(), 0));
}

bool is_in_tile(const llvm::Instruction& instruction) {
  constexpr unsigned tile_space = 3;  // as in <ferry/detail/tiles.hpp>
  const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
  return pointer != nullptr && pointer->getType()->getPointerAddressSpace() == tile_space;
}

bool fills_tile(const llvm::BasicBlock& block) {
  return llvm::any_of(block, is_in_tile) && llvm::none_of(block, [](const llvm::Instruction& one) {
           return is_in_tile(one) && one.mayReadFromMemory();
         });
}

/// Zero unless the block is a whole loop with no effects that its loads could see.
unsigned loads_of_reading_loop(const llvm::BasicBlock& block) {
  if (!llvm::is_contained(llvm::successors(&block), &block)) return 0;
  const bool may_store = fills_tile(block);
  const auto has_effect = [&](const llvm::Instruction& one) {
    return one.mayHaveSideEffects() && !(may_store && is_in_tile(one));
  };
  return llvm::any_of(block, has_effect) ? 0 : llvm::count_if(block, is_outside_load);
}

void move_loads_first(llvm::BasicBlock& block) {
  llvm::SmallPtrSet<llvm::Value*, 32> needed;
  for (llvm::Instruction& instruction : llvm::reverse(block)) {
    if (is_outside_load(instruction)) needed.insert(&instruction);
    if (needed.contains(&instruction) && !llvm::isa<llvm::PHINode>(instruction)) {
      needed.insert(instruction.op_begin(), instruction.op_end());
    }
  }
  auto rest = block.getFirstNonPHIIt();
  while (needed.contains(&*rest)) ++rest;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::make_range(rest, block.end()))) {
    if (needed.contains(&instruction)) instruction.moveBefore(rest);
  }
}

}  // namespace

void mark_reading_loops(Job& job) {
  const llvm::LoopInfo loops((llvm::DominatorTree(*job.item)));
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    const unsigned loads = loads_of_reading_loop(*loop->getHeader());
    if (loads != 0 && loads <= most_loads && loop->getHeader()->size() <= most_instructions &&
        llvm::hasUnrollTransformation(loop) == llvm::TM_Unspecified) {
      // One stream has few loads under way, and a tile's lanes load only for part of their time.
      const unsigned factor = loads == 1 || (loads == 2 && fills_tile(*loop->getHeader())) ? 2 : 1;
      llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", factor * iterations_together);
      // Short of registers, ptxas would move the last iteration's loads back down.
      if ((loads > 2 && llvm::any_of(*loop->getHeader(), has_quick_form)) ||
          llvm::getBooleanLoopAttribute(loop, stripe_mark))
        job.wants_many_registers = true;
    }
  }
}

void move_loads_first(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : function) {
      const unsigned loads = loads_of_reading_loop(block);
      if (loads != 0 && loads <= iterations_together * most_loads) move_loads_first(block);
    }
  }
}

}  // namespace ferry::compiler
