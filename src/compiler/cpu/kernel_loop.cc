#include "compiler/cpu/kernel_loop.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cpu/analyse/cost_model.hpp"
#include "compiler/cpu/analyse/plan.hpp"
#include "compiler/cpu/emit/grid_rows.hpp"
#include "compiler/cpu/emit/integer_masks.hpp"
#include "compiler/cpu/emit/widen.hpp"
#include "compiler/cpu/preparation.hpp"
#include "compiler/cpu/prepare/stays_scalar.hpp"
#include "compiler/cpu/range_loop.hpp"
#include "compiler/cpu/scalar_code.hpp"
#include "compiler/ir/fusion.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/library/pinned_math.hpp"
#include "ferry/error.hpp"
#include "interface/strict.hpp"

namespace ferry::compiler {
namespace cpu {
namespace {

// In longer items, and in those with loops, the tests of masks and strides are lost in the rest of the work.
constexpr unsigned max_instructions_for_regular_copy = 200;

llvm::Function& clone(llvm::Function& function) {
  // A table of labels would still point into the original.
  for (const llvm::BasicBlock& block : function) {
    if (block.hasAddressTaken()) {
      throw StaysScalar{located(*block.getTerminator(), "is the target of a computed goto")};
    }
  }
  llvm::ValueToValueMapTy copies;
  return *llvm::CloneFunction(&function, copies);
}

void check(const llvm::Function& function) {
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (!llvm::verifyFunction(function, &stream)) return;
  problem.insert(0, "a fault in ferry's vectoriser: ");
  if (abi::is_strict()) throw Error(Cause::internal, problem);
  throw StaysScalar{problem};
}

void optimise_vector_loop(llvm::Function& loop, const Plan& plan, unsigned lanes,
                          llvm::TargetMachine& machine) {
  run_passes(loop, machine,
             "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),gvn,"
             "instcombine<no-verify-fixpoint>,adce,sink,simplifycfg");
  if (plan.unit.is_avx512()) return;
  use_integer_masks(loop, lanes, typical_bits(plan), plan.unit);
  run_passes(loop, machine, "adce");
}

/// Gives LLVM's own vectoriser the inner loops of what runs for one item at a time.
void optimise_scalar_callees(llvm::Function& loop, llvm::TargetMachine& machine) {
  llvm::SetVector<llvm::Function*> callees;
  for (llvm::Instruction& instruction : llvm::instructions(loop)) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee == nullptr || callee->isDeclaration() || !callees.insert(callee)) continue;
    run_passes(*callee, machine, "loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg",
               {.vectorise = true});
  }
}

/// The functions that run a group of items.
GroupForms widen_all(const Plan& plan, const Plan* regular, unsigned lanes, bool are_lanes_given,
                     Preparation& work) {
  llvm::Function& body = work.body;
  llvm::TargetMachine& machine = work.machine;
  GroupForms forms;
  forms.regrouped = regroup(plan, lanes, machine, are_lanes_given);
  forms.general = &widen(plan, lanes);
  if (regular != nullptr) {
    forms.output = find_output(plan);
    const auto even = tests_edges_of_grid(*regular) ? plan_alternative(plan, body, Groups::even) : nullptr;
    if (even) forms.even = &widen(*even, lanes);
    // With another form for what is left of a row, the tests may as well be made half as often.
    forms.regular = &widen(*regular, even ? std::min(2 * lanes, max_lanes) : lanes);
  }
  for (llvm::Function* group :
       {forms.general, forms.even, forms.regular, forms.regrouped ? forms.regrouped->group : nullptr}) {
    if (group == nullptr) continue;
    check(*group);
    run_passes(*group, machine, "mem2reg,instsimplify,simplifycfg");
  }
  return forms;
}

/// Works on copies of `item`.
KernelLoop vectorise(llvm::Function& item, llvm::TargetMachine& machine, PassLog& log,
                     std::optional<unsigned> given_lanes) {
  const llvm::Module& module = *item.getParent();
  Preparation work{.body = clone(item), .item = item, .machine = machine, .unit = find_vector_unit(machine)};
  llvm::Function& body = work.body;
  log.run(preparing_passes, module, work);
  check(body);

  std::unique_ptr<Plan> plan;
  std::unique_ptr<Plan> regular;
  unsigned lanes = 0;
  log.run("plan", module, [&] {
    plan = std::make_unique<Plan>(body, work.unit);
    if (plan->order.loops().empty() && body.getInstructionCount() <= max_instructions_for_regular_copy)
      regular = plan_alternative(*plan, body, Groups::regular);
    const bool has_longer_records = regular && !regular->records.arrays_apart.empty();
    lanes = given_lanes ? *given_lanes : choose_lanes(has_longer_records ? *regular : *plan, machine);
  });

  llvm::Function* loop = nullptr;
  log.run("widen", module, [&] {
    loop = &build_vector_loop(widen_all(*plan, regular.get(), lanes, given_lanes.has_value(), work), lanes,
                              work.unit);
    call_libmvec(*loop, work.unit, /*is_watched=*/false);
  });
  log.run("optimise-vector", module, [&] { optimise_vector_loop(*loop, *plan, lanes, machine); });
  std::string note = describe_lane_by_lane(*plan);
  if (note.empty()) note = work.restart_note;

  if (work.has_scratch || !note.empty())
    log.run("optimise-callees", module, [&] { optimise_scalar_callees(*loop, machine); });
  return {.function = loop, .lanes = lanes, .note = note};
}

}  // namespace
}  // namespace cpu

KernelLoop build_kernel_loop(llvm::Function& item, llvm::TargetMachine& machine, PassLog& log,
                             std::optional<unsigned> lanes) {
  item.setLinkage(llvm::GlobalValue::InternalLinkage);
  std::string note;
  bool packs_fields = false;
  llvm::Module& module = *item.getParent();
  const cpu::VectorUnit unit = cpu::find_vector_unit(machine);
  for (llvm::Function& function : module) pin_mathematics(function);
  bool rounds_as_native = llvm::none_of(module, cpu::differs_from_native);
  try {
    if (lanes != 1) {
      KernelLoop loop = cpu::vectorise(item, machine, log, lanes);
      run_passes(module, machine, "globaldce");
      cpu::match_lanes(module, unit, loop.function);
      loop.rounds_as_native = rounds_as_native;
      return loop;
    }
  } catch (const cpu::StaysScalar& refusal) {
    note = refusal.reason;
    packs_fields = refusal.packs_fields;
  }
  llvm::Function& loop = cpu::build_scalar_loop(item, /*may_vectorise=*/!packs_fields);
  loop.addFnAttr("prefer-vector-width", std::to_string(unit.bits));
  log.run("optimise-scalar", module, [&] {
    for (llvm::Function& function : module) rounds_as_native &= !unfuse_running_sums(function);
    cpu::optimise_scalar_code(module, machine);
  });
  return {.function = &loop, .note = note, .rounds_as_native = rounds_as_native};
}

}  // namespace ferry::compiler
