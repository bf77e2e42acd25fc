#include "compiler/gpu/tune/recursion.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/gpu/tune/explicit_stack.hpp"
#include "compiler/gpu/tune/orderings.hpp"
#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

constexpr unsigned most_recursive_instructions = 4000;
constexpr unsigned most_instructions = 20000;  // since all are optimised again
constexpr unsigned most_levels = 3;

using Cycle = std::vector<llvm::Function*>;

/// Those that lead to no other cycle. Once they are inlined, their callers' locals may need no frame.
std::vector<Cycle> innermost_cycles(llvm::Module& module) {
  llvm::CallGraph graph(module);
  llvm::SmallPtrSet<const llvm::CallGraphNode*, 16> leading_to_cycle;
  std::vector<Cycle> cycles;
  for (auto component = llvm::scc_begin(&graph); !component.isAtEnd(); ++component) {
    const bool is_outer = llvm::any_of(*component, [&](const llvm::CallGraphNode* node) {
      return llvm::any_of(*node, [&](const auto& call) { return leading_to_cycle.contains(call.second); });
    });
    if (is_outer || component.hasCycle()) leading_to_cycle.insert_range(*component);
    if (is_outer || !component.hasCycle()) continue;
    Cycle& cycle = cycles.emplace_back();
    for (const llvm::CallGraphNode* node : *component) cycle.push_back(node->getFunction());
  }
  return cycles;
}

/// A thread would wait in vain for a lock whose holder waits for the warp.
bool may_wait(llvm::Module& module) {
  return module.getFunction("__cxa_guard_acquire") != nullptr ||
         llvm::any_of(instructions_of<llvm::Instruction>(module), [](const llvm::Instruction* access) {
           return (access->isAtomic() || access->isVolatile()) && !access->use_empty() &&
                  !lowers_reference_count(*access);
         });
}

bool is_worth_trying(llvm::Module& module) {
  unsigned instructions = 0;
  for (const llvm::Function* function : recursive_functions(module)) {
    if (!can_use_explicit_stack(*function)) return false;
    instructions += function->getInstructionCount();
  }
  return instructions != 0 && instructions <= most_recursive_instructions &&
         module.getInstructionCount() <= most_instructions;
}

}  // namespace

void flatten_recursion(Job& job, llvm::function_ref<void()> optimise) {
  const bool can_compile_again = job.request.instructions == abi::InstructionSet::this_cpu;
  if (!can_compile_again || job.kernel.hints.recurses_deeply || job.request.target == abi::Target::traced)
    return;
  const auto stop = [&](llvm::Instruction& end) {
    replace_with_stop(end, abi::StopReason::frames_full, site_of(job, end));
  };
  for (unsigned level = 0; level < most_levels && is_worth_trying(job.module); ++level) {
    const bool is_in_step = !may_wait(job.module);
    bool has_changed = false;
    for (const Cycle& cycle : innermost_cycles(job.module))
      has_changed |= use_explicit_stack(cycle, is_in_step, stop);
    if (!has_changed) return;
    optimise();
  }
}

}  // namespace ferry::compiler
