#include "compiler/cpu/prepare/flatten.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopPeel.h>

#include "compiler/cpu/prepare/cold_paths.hpp"
#include "compiler/cpu/prepare/stays_scalar.hpp"
#include "compiler/ir/passes.hpp"

namespace ferry::compiler::cpu {
namespace {

// Keeps code generation to about a second.
constexpr unsigned max_instructions = 6000;
constexpr int max_unrolling_rounds = 3;
constexpr unsigned max_peeled_instructions = 150;

bool is_recursive(const llvm::Function& function) {
  llvm::SetVector<const llvm::Function*> reached;
  reached.insert(&function);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const llvm::Instruction& instruction : llvm::instructions(*reached[next])) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee == &function) return true;
      if (callee != nullptr) reached.insert(callee);
    }
  }
  return false;
}

class Inliner {
 public:
  /// Inlines one level of calls, and says whether there were any.
  bool inline_hot_calls(llvm::Function& body) {
    unsigned size = 0;
    std::vector<llvm::CallBase*> calls;
    for (llvm::BasicBlock* block : find_hot_blocks(body)) {
      size += block->size();
      for (llvm::Instruction& instruction : *block) {
        auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (call != nullptr && can_inline(call->getCalledFunction())) calls.push_back(call);
      }
    }
    if (size > max_instructions) throw StaysScalar{"the function is too large"};

    bool changed = false;
    for (llvm::CallBase* call : calls) {
      const unsigned growth = call->getCalledFunction()->getInstructionCount();
      llvm::InlineFunctionInfo info;
      if (growth > budget_ || size + growth > max_instructions) continue;
      if (!llvm::InlineFunction(*call, info).isSuccess()) continue;
      size += growth;
      budget_ -= growth;
      changed = true;
    }
    return changed;
  }

 private:
  bool can_inline(llvm::Function* callee) {
    if (callee == nullptr || callee->isDeclaration()) return false;
    const auto [entry, is_new] = viable_.try_emplace(callee);
    if (is_new) {
      entry->second = !callee->hasFnAttribute("target-features") &&
                      llvm::isInlineViable(*callee).isSuccess() && !is_recursive(*callee);
    }
    return entry->second;
  }

  llvm::DenseMap<llvm::Function*, bool> viable_;
  unsigned budget_ = 3 * max_instructions;  // cold code counts here too
};

std::size_t count_loops(llvm::Function& body) {
  return llvm::LoopInfo(llvm::DominatorTree(body)).getLoopsInPreorder().size();
}

/// Unrolling a loop can fix the lengths of those inside it, and shrink the one around it.
void unroll_short_loops(llvm::Function& body, llvm::TargetMachine& machine) {
  for (int round = 0; round < max_unrolling_rounds && count_loops(body) != 0; ++round) {
    const unsigned size = body.getInstructionCount();
    run_passes(body, machine, "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>");
    if (body.getInstructionCount() == size) break;
    run_passes(body, machine, "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg");
  }
  run_passes(body, machine, "loop-simplify,lcssa");
}

/// In a loop that writes nothing.
bool is_same_each_turn(const llvm::Value& value, const llvm::Loop& loop, int depth = 6) {
  if (loop.isLoopInvariant(&value)) return true;
  return depth > 0 && llvm::isa<llvm::LoadInst, llvm::GetElementPtrInst, llvm::CastInst>(value) &&
         llvm::all_of(llvm::cast<llvm::User>(value).operand_values(), [&](const llvm::Value* operand) {
           return is_same_each_turn(*operand, loop, depth - 1);
         });
}

/// A load of something like `items[i].field` that every whole turn repeats.
bool repeats_a_load(const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  unsigned size = 0;
  bool found = false;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    size += block->size();
    for (const llvm::Instruction& instruction : *block) {
      if (instruction.mayWriteToMemory()) return false;
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      found |=
          load != nullptr && is_same_each_turn(*load, loop) &&
          llvm::isa<llvm::GetElementPtrInst>(load->getPointerOperand()->stripInBoundsConstantOffsets()) &&
          dominators.dominates(block, loop.getLoopLatch());
    }
  }
  return found && size <= max_peeled_instructions;
}

/// LLVM cannot move a load out of a loop that may end before reaching it. After a first turn it need not.
void peel_repeated_loads(llvm::Function& body, llvm::TargetMachine& machine) {
  llvm::DominatorTree dominators(body);
  llvm::LoopInfo loops(dominators);
  const llvm::TargetLibraryInfoImpl no_library(machine.getTargetTriple());
  llvm::TargetLibraryInfo library(no_library);
  llvm::AssumptionCache assumptions(body);
  llvm::ScalarEvolution evolution(body, library, assumptions, dominators, loops);
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (!loop->isInnermost() || !llvm::canPeel(loop) || !repeats_a_load(*loop, dominators)) continue;
    llvm::ValueToValueMapTy copies;
    llvm::peelLoop(loop, 1, /*PeelLast=*/false, &loops, &evolution, dominators, &assumptions, true, copies);
  }
}

}  // namespace

void flatten(llvm::Function& body, llvm::TargetMachine& machine) {
  Inliner inliner;
  while (inliner.inline_hot_calls(body)) run_passes(body, machine, "sroa,early-cse<memssa>,simplifycfg");
  run_passes(
      body, machine,
      "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm)");
  unroll_short_loops(body, machine);
  peel_repeated_loads(body, machine);
  run_passes(body, machine, "gvn,instcombine<no-verify-fixpoint>,simplifycfg");
}

}  // namespace ferry::compiler::cpu
