#include "compiler/openmp/loop/prepare.hpp"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/ir/rewriting.hpp"
#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/worksharing.hpp"

namespace ferry::compiler::openmp {
namespace {

// In instructions, before any optimisation.
constexpr unsigned small_function = 60;
constexpr unsigned small_function_of_variable = 400;
constexpr unsigned most_growth = 20000;
constexpr unsigned most_growth_of_twin = 1500;
constexpr int most_depth = 8;

constexpr const char* pairing_mark = "ferry.reduction";
constexpr const char* own_mark = "ferry.own_reduction";
constexpr const char* opaque_mark = "ferry.object";

void run(auto pass, llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  analyses.invalidate(function, pass.run(function, analyses));
}

void forget(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  analyses.invalidate(function, llvm::PreservedAnalyses::none());
}

std::vector<llvm::AllocaInst*> variables_of(llvm::CallBase& reduce) {
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::StoreInst* entry : entries_of(reduce)) {
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(entry->getValueOperand()->stripInBoundsOffsets()))
      variables.push_back(variable);
  }
  return variables;
}

/// The list would keep a number in memory. It gets a copy, which the call may change.
void free_from_list(llvm::CallBase& reduce) {
  for (llvm::StoreInst* entry : entries_of(reduce)) {
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(entry->getValueOperand());
    if (variable == nullptr || !variable->isStaticAlloca() || llvm::any_of(variable->users(), is_destructor))
      continue;
    llvm::Instruction* copy = variable->clone();
    copy->insertAfter(variable->getIterator());
    const std::uint64_t size = *variable->getAllocationSize(variable->getDataLayout());
    llvm::IRBuilder<>(entry).CreateMemCpy(copy, variable->getAlign(), variable, variable->getAlign(), size);
    llvm::IRBuilder<>(reduce.getNextNode())
        .CreateMemCpy(variable, variable->getAlign(), copy, variable->getAlign(), size);
    entry->setOperand(0, copy);
  }
}

/// A region's reduction counts as a loop's if nothing else touches its variables. This must come first, since
/// simplifying would hide a second assignment.
void pair_reductions(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo cycles(dominators);
  llvm::LLVMContext& context = function.getContext();
  for (llvm::CallBase* reduce : find_constructs(function, "reduce")) {
    const std::vector<llvm::AllocaInst*> variables = variables_of(*reduce);
    for (llvm::CallBase* start : find_loop_starts(function)) {
      const Slots slots = find_slots(*start);
      if (slots.lower == nullptr) continue;
      const auto is_in_loop = [&](const llvm::Instruction& use) {
        const llvm::Loop* cycle = cycles.getLoopFor(use.getParent());
        return cycle != nullptr && llvm::any_of(slots.upper->users(), [&](const llvm::User* bound) {
                 return cycle->getOutermostLoop()->contains(llvm::cast<llvm::Instruction>(bound));
               });
      };
      const llvm::Instruction* opening = start;
      for (const llvm::User* user : slots.lower->users()) {
        const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
        if (store != nullptr && dominators.dominates(store, opening)) opening = store;
      }
      bool is_own = dominators.dominates(start, reduce);
      bool is_fresh = cycles.getLoopFor(start->getParent()) == nullptr;
      for (llvm::AllocaInst* variable : variables) {
        bool is_set_before = false;
        unsigned plain_uses = 0;
        for (llvm::User* user : variable->users()) {
          auto* use = llvm::cast<llvm::Instruction>(user);
          if (use->isLifetimeStartOrEnd() || is_destructor(use)) continue;
          is_own &= dominators.dominates(opening, use);
          is_set_before |= !dominators.dominates(start, use);
          plain_uses += !is_in_loop(*use) && !dominators.dominates(reduce->getParent(), use->getParent());
        }
        is_own &= is_set_before;
        is_fresh &=
            plain_uses == 1 && variable->isStaticAlloca() && !variable->getAllocatedType()->isArrayTy();
      }
      if (variables.empty() || !(is_own || is_fresh) || start->hasMetadata(pairing_mark)) continue;
      llvm::MDNode* pair = llvm::MDNode::getDistinct(context, {});
      start->setMetadata(pairing_mark, pair);
      reduce->setMetadata(pairing_mark, pair);
      if (is_own) reduce->setMetadata(own_mark, llvm::MDNode::get(context, {}));
      break;
    }
    if (!reduce->hasMetadata(pairing_mark)) free_from_list(*reduce);
    for (llvm::AllocaInst* variable : variables) {
      if (llvm::any_of(variable->users(), is_destructor))
        variable->setMetadata(opaque_mark, llvm::MDNode::get(context, {}));
    }
  }
}

bool can_inline(llvm::CallBase& call, unsigned most_instructions) {
  llvm::Function* callee = call.getCalledFunction();
  llvm::Function& caller = *call.getFunction();
  return callee != nullptr && !callee->isDeclarationForLinker() && !callee->isInterposable() &&
         callee != &caller && !is_outlined(*callee) && (!call.isNoInline() || callee->hasOptNone()) &&
         !callee->getName().contains("_Sp_counted") &&  // the facts know it by its name
         callee->getFnAttribute("target-features") == caller.getFnAttribute("target-features") &&
         llvm::AttributeFuncs::areInlineCompatible(caller, *callee) &&
         callee->getInstructionCount() <= most_instructions && find_constructs(*callee).empty() &&
         llvm::isInlineViable(*callee).isSuccess();
}

bool is_worth_inlining(llvm::CallBase& call) {
  unsigned most = small_function;
  for (llvm::Value* argument : call.args()) {
    const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(argument->stripInBoundsOffsets());
    if (variable == nullptr) continue;
    if (is_container(*variable) || variable->hasMetadata(opaque_mark)) return false;
    most = small_function_of_variable;
  }
  return can_inline(call, most);
}

bool inline_calls(llvm::Function& function, const auto& is_wanted) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call != nullptr && is_wanted(*call)) calls.push_back(call);
  }
  for (llvm::CallBase* call : calls) {
    llvm::InlineFunctionInfo information;
    llvm::InlineFunction(*call, information, true);
  }
  return !calls.empty();
}

void inline_and_simplify(llvm::Function& function, llvm::FunctionAnalysisManager& analyses, unsigned growth,
                         const auto& is_wanted) {
  const unsigned most = function.getInstructionCount() + growth;
  promote_variables(function, analyses);
  for (int depth = 0; depth < most_depth && function.getInstructionCount() < most; ++depth) {
    if (!inline_calls(function, is_wanted)) break;
    promote_variables(function, analyses);
  }
  simplify(function, analyses);
}

}  // namespace

void normalise_constructs(llvm::Function& function) {
  // Under -g, a region only calls a twin of itself. Its parameters must first be values again.
  if (is_outlined(function)) {
    inline_calls(function, [&](const llvm::CallBase& call) {
      return callee_name(&call).contains(".omp_outlined_debug__") && call.getCalledFunction()->hasOneUse() &&
             callee_name(&call).count("_debug__") > function.getName().count("_debug__");
    });
  }
  for (llvm::CallBase* call : instructions_of<llvm::CallBase>(function)) {
    if (construct_of(call).empty() && !is_team_query(*call)) continue;
    call->setDoesNotThrow();  // or inlining would make it an invoke again
    if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(call)) llvm::changeToCall(invoke);
  }
}

void promote_variables(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  // Otherwise a variable that is declared in a loop, and not always assigned, would seem to outlast its turn.
  for (llvm::Instruction& start : llvm::instructions(function)) {
    auto* variable = callee_name(&start).starts_with("llvm.lifetime.start")
                         ? llvm::dyn_cast<llvm::AllocaInst>(start.getOperand(0))
                         : nullptr;
    if (variable != nullptr && !start.getParent()->isEntryBlock() &&
        variable->getAllocatedType()->isSingleValueType() && llvm::isAllocaPromotable(variable))
      llvm::IRBuilder<>(start.getNextNode())
          .CreateStore(llvm::Constant::getNullValue(variable->getAllocatedType()), variable);
  }
  forget(function, analyses);
  run(llvm::SROAPass(llvm::SROAOptions::ModifyCFG), function, analyses);
}

void simplify(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  forget(function, analyses);
  for (int round = 0; round < 2; ++round) {
    run(llvm::SimplifyCFGPass(), function, analyses);
    promote_variables(function, analyses);
    run(llvm::EarlyCSEPass(true), function, analyses);
    run(llvm::InstSimplifyPass(), function, analyses);
  }
  run(llvm::SimplifyCFGPass(), function, analyses);
  run(llvm::ADCEPass(), function, analyses);
  llvm::removeUnreachableBlocks(function);
  forget(function, analyses);
}

void prepare(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  llvm::removeUnreachableBlocks(function);
  pair_reductions(function);
  inline_and_simplify(function, analyses, most_growth, is_worth_inlining);
}

void flatten(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  inline_and_simplify(function, analyses, most_growth_of_twin,
                      [](llvm::CallBase& call) { return can_inline(call, most_growth_of_twin); });
  run(llvm::LoopSimplifyPass(), function, analyses);
}

bool is_reduction_of(const llvm::CallBase& reduce, const llvm::CallBase& start) {
  return start.hasMetadata(pairing_mark) &&
         start.getMetadata(pairing_mark) == reduce.getMetadata(pairing_mark);
}

void leave_to_threads(llvm::CallBase& reduce) {
  reduce.setMetadata(pairing_mark, nullptr);
  reduce.setMetadata(own_mark, nullptr);
  free_from_list(reduce);
}

bool is_loops_own(const llvm::CallBase& reduce) { return reduce.hasMetadata(own_mark); }

bool is_container(const llvm::Value& variable) {
  const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&variable);
  const auto* type = local != nullptr ? llvm::dyn_cast<llvm::StructType>(local->getAllocatedType()) : nullptr;
  if (type == nullptr || !type->hasName()) return false;
  const llvm::StringRef name = type->getName().drop_front(std::strlen("class.")).split('.').first;
  return name == "std::vector" || name == "std::__cxx11::basic_string";
}

bool is_arithmetic(llvm::CallBase& call, llvm::FunctionAnalysisManager& analyses) {
  if (call.doesNotAccessMemory() || call.isLifetimeStartOrEnd() ||
      llvm::isa<llvm::AssumeInst, llvm::NoAliasScopeDeclInst>(call))
    return true;
  if (llvm::is_contained({"__mulsc3", "__muldc3", "__divsc3", "__divdc3"}, callee_name(&call))) return true;
  const auto is_real = [](const llvm::Value* value) { return value->getType()->isFPOrFPVectorTy(); };
  llvm::LibFunc known{};
  return analyses.getResult<llvm::TargetLibraryAnalysis>(*call.getFunction()).getLibFunc(call, known) &&
         llvm::any_of(call.args(), is_real) &&
         llvm::none_of(call.args(), [](const llvm::Value* value) { return value->getType()->isPointerTy(); });
}

bool is_team_query(const llvm::Value& call) {
  return llvm::is_contained(
      {"omp_get_num_threads", "omp_get_max_threads", "omp_get_num_procs", "omp_in_parallel", "omp_get_level",
       "omp_get_active_level", "omp_get_thread_limit", "omp_get_dynamic", "omp_get_max_active_levels",
       "omp_get_num_teams", "omp_get_team_num", "omp_is_initial_device", "omp_get_num_devices",
       "omp_get_default_device", "omp_get_initial_device", "omp_get_device_num", "omp_in_final",
       "omp_get_wtick"},
      callee_name(&call));
}

}  // namespace ferry::compiler::openmp
