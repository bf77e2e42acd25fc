#include "compiler/cpu/kernel_loop.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cpu/calls.hpp"
#include "compiler/cpu/cold_paths.hpp"
#include "compiler/cpu/cost_model.hpp"
#include "compiler/cpu/flatten.hpp"
#include "compiler/cpu/hazards.hpp"
#include "compiler/cpu/integer_masks.hpp"
#include "compiler/cpu/normalise.hpp"
#include "compiler/cpu/plan.hpp"
#include "compiler/cpu/range_loop.hpp"
#include "compiler/cpu/scratch.hpp"
#include "compiler/cpu/stays_scalar.hpp"
#include "compiler/cpu/vector_math.hpp"
#include "compiler/cpu/widen.hpp"
#include "compiler/passes.hpp"

namespace ferry::compiler {
namespace cpu {
namespace {

// In longer items, and in those with loops, the tests of the mask are lost in the rest of the work.
constexpr unsigned max_instructions_for_unmasked_copy = 200;

VectorUnit find_vector_unit(const llvm::TargetMachine& machine) {
  const llvm::MCSubtargetInfo& processor = *machine.getMCSubtargetInfo();
  if (processor.checkFeatures("+avx512f,+avx512dq,+avx512bw,+avx512vl")) return {.bits = 512};
  return {.bits = processor.checkFeatures("+avx2") ? 256U : 128U};
}

llvm::Function& clone(llvm::Function& function) {
  // A table of labels would still point into the original.
  for (const llvm::BasicBlock& block : function) {
    if (block.hasAddressTaken())
      throw StaysScalar{located(*block.getTerminator(), "is the target of a computed goto")};
  }
  llvm::ValueToValueMapTy copies;
  return *llvm::CloneFunction(&function, copies);
}

void check(const llvm::Function& function) {
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (llvm::verifyFunction(function, &stream)) throw StaysScalar{"a fault in ferry's vectoriser: " + problem};
}

/// Works on copies of `item`.
KernelLoop vectorise(llvm::Function& item, llvm::TargetMachine& machine,
                     std::optional<unsigned> given_lanes) {
  llvm::Function& body = clone(item);
  flatten(body, machine);

  // Which items meet a static before it is initialised is a matter of timing. So that no result depends on
  // it, the scalar code that they restart in gets the same arithmetic as the lanes.
  const bool has_static = llvm::any_of(llvm::instructions(body), is_static_guard);
  llvm::Function& restart = has_static ? clone(body) : item;
  const std::string restart_note =
      cut_cold_paths(body, restart, /*must_restart=*/move_scratch_to_stack(body));
  run_passes(body, machine, "adce");
  refuse_hazards(body);
  normalise(body, machine);
  check(body);

  const Plan plan(body, find_vector_unit(machine));
  const unsigned lanes = given_lanes ? *given_lanes : choose_lanes(plan);
  llvm::Function& group = widen(plan, lanes);
  if (has_static) {
    for (llvm::BasicBlock* block : find_hot_blocks(restart)) use_vector_math(*block, lanes, plan.unit);
    for (llvm::BasicBlock& block : group) use_vector_math(block, lanes, plan.unit);
  }
  check(group);
  run_passes(group, machine, "mem2reg,instsimplify,simplifycfg");

  const bool is_short =
      plan.order.loops().empty() && body.getInstructionCount() <= max_instructions_for_unmasked_copy;
  KernelLoop loop{.function = &build_vector_loop(group, lanes, is_short),
                  .lanes = lanes,
                  .note = describe_lane_by_lane(plan)};
  if (loop.note.empty()) loop.note = restart_note;
  run_passes(*loop.function, machine,
             "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),gvn,"
             "instcombine<no-verify-fixpoint>,adce,sink,simplifycfg");
  if (!plan.unit.is_avx512()) {
    use_integer_masks(*loop.function, lanes, typical_bits(plan), plan.unit);
    run_passes(*loop.function, machine, "adce");
  }
  return loop;
}

}  // namespace
}  // namespace cpu

KernelLoop build_kernel_loop(llvm::Function& item, llvm::TargetMachine& machine,
                             std::optional<unsigned> lanes) {
  llvm::Module& module = *item.getParent();
  item.setLinkage(llvm::GlobalValue::InternalLinkage);
  KernelLoop loop;
  try {
    if (lanes != 1) loop = cpu::vectorise(item, machine, lanes);
  } catch (const cpu::StaysScalar& refusal) {
    loop.note = refusal.reason;
  }
  if (loop.function != nullptr) {
    run_passes(module, machine, "globaldce");
  } else {
    loop.function = &cpu::build_scalar_loop(item);
    run_passes(module, machine, "globaldce,default<O3>", {.unroll = true, .vectorise = true});
  }
  return loop;
}

}  // namespace ferry::compiler
