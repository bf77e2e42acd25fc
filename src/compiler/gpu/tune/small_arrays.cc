#include "compiler/gpu/tune/small_arrays.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "compiler/ir/passes.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/item/formula.hpp"

namespace ferry::compiler {
namespace {

constexpr std::uint64_t most_bytes = 640;  // of a thread's 1,020 in registers
constexpr std::uint64_t most_instructions = 2400;

using Loops = llvm::SmallSetVector<llvm::Loop*, 4>;

/// Turns that may never run must not reach other memory, whose ranges they would widen.
bool is_simple(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  const bool runs_all = evolution.getSmallConstantTripCount(&loop) != 0;
  const auto is_allowed = [&](const llvm::Instruction& instruction) {
    if (llvm::isa<llvm::CallBase>(instruction)) return !instruction.mayReadOrWriteMemory();
    const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
    return runs_all || !instruction.mayReadOrWriteMemory() ||
           (pointer != nullptr && llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer)));
  };
  return loop.isInnermost() && evolution.getSmallConstantMaxTripCount(&loop) != 0 &&
         llvm::all_of(loop.blocks(),
                      [&](const llvm::BasicBlock* block) { return llvm::all_of(*block, is_allowed); });
}

/// Adds the loops that the accesses through the pointer step with. False if any does something else.
bool find_sweeps(llvm::Value& pointer, llvm::ScalarEvolution& evolution, Loops& loops) {
  return llvm::all_of(pointer.users(), [&](llvm::User* user) {
    if (llvm::isa<llvm::GetElementPtrInst>(user)) return find_sweeps(*user, evolution, loops);
    if (llvm::isa<llvm::LifetimeIntrinsic>(user)) return true;
    const llvm::SCEV* offset = evolution.removePointerBase(evolution.getSCEV(&pointer));
    if (const auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(user))
      return llvm::isa<llvm::SCEVConstant>(offset) && llvm::isa<llvm::ConstantInt>(block->getLength());
    if (llvm::getLoadStorePointerOperand(user) != &pointer) return false;
    const auto* sweep = llvm::dyn_cast<llvm::SCEVAddRecExpr>(offset);
    if (sweep == nullptr) return llvm::isa<llvm::SCEVConstant>(offset);
    auto* loop = const_cast<llvm::Loop*>(sweep->getLoop());
    loops.insert(loop);
    return llvm::all_of(sweep->operands(), llvm::IsaPred<llvm::SCEVConstant>) &&
           is_simple(*loop, evolution) && loop->contains(llvm::cast<llvm::Instruction>(user));
  });
}

std::uint64_t unrolled_size(const Loops& loops, llvm::ScalarEvolution& evolution) {
  std::uint64_t size = 0;
  for (const llvm::Loop* loop : loops) {
    for (const llvm::BasicBlock* block : loop->blocks())
      size += block->size() * evolution.getSmallConstantMaxTripCount(loop);
  }
  return size;
}

Loops choose_loops(llvm::ArrayRef<llvm::AllocaInst*> arrays, llvm::ScalarEvolution& evolution) {
  Loops chosen;
  std::uint64_t bytes = 0;
  for (llvm::AllocaInst* array : arrays) {
    const std::uint64_t size = array->getAllocationSize(array->getDataLayout())->getFixedValue();
    Loops own;
    if (bytes + size > most_bytes || !find_sweeps(*array, evolution, own) ||
        llvm::all_of(own, std::mem_fn(&llvm::Loop::isOutermost))) {
      continue;
    }
    own.insert_range(chosen);
    if (unrolled_size(own, evolution) > most_instructions) continue;
    chosen = std::move(own);
    bytes += size;
  }
  return chosen;
}

}  // namespace

void unroll_over_small_arrays(Job& job) {
  std::vector<llvm::AllocaInst*> arrays = instructions_of<llvm::AllocaInst>(*job.item);
  std::erase_if(arrays, [](const llvm::AllocaInst* local) { return !local->isStaticAlloca(); });
  if (arrays.empty()) return;
  LoopAnalyses analyses(*job.item);
  const Loops chosen = choose_loops(arrays, analyses.evolution);
  for (llvm::Loop* loop : chosen) unroll_wholly(*loop, analyses);
  if (!chosen.empty()) run_passes(*job.item, job.machine, "instcombine<no-verify-fixpoint>,sroa,simplifycfg");
}

}  // namespace ferry::compiler
