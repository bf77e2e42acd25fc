#include "compiler/gpu/pipeline.hpp"

#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/gpu/device_support.hpp"
#include "compiler/gpu/emulated/trace.hpp"
#include "compiler/gpu/legalise/legalise.hpp"
#include "compiler/gpu/mirror/translate.hpp"
#include "compiler/gpu/nvptx/coefficients.hpp"
#include "compiler/gpu/stops/divisions.hpp"
#include "compiler/gpu/stops/needless_stops.hpp"
#include "compiler/gpu/stops/refusals.hpp"
#include "compiler/gpu/stops/stack_frames.hpp"
#include "compiler/gpu/stops/waiting_loops.hpp"
#include "compiler/gpu/tune/early_loads.hpp"
#include "compiler/gpu/tune/light_items.hpp"
#include "compiler/gpu/tune/quick_arithmetic.hpp"
#include "compiler/ir/machine.hpp"
#include "compiler/ir/normalise.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/item/address_table.hpp"
#include "compiler/item/argument_words.hpp"
#include "compiler/item/thread_needs.hpp"
#include "compiler/library/slow_choices.hpp"
#include "compiler/specialise/dispatch.hpp"
#include "compiler/specialise/frozen_marks.hpp"
#include "ferry/error.hpp"

namespace ferry::compiler {
namespace {

/// An index that fits an int stays linear when the code narrows it, and divides faster.
void assume_few_items(Job& job) {
  if (!job.kernel.hints.specialise || job.request.items > INT32_MAX) return;
  job.kernel.recipe.most_items = INT32_MAX;
  job.item->addParamAttr(0, llvm::Attribute::get(job.module.getContext(), llvm::Attribute::Range,
                                                 llvm::ConstantRange({64, 0}, {64, INT32_MAX})));
}

void lower(Job& job) {
  const auto link_support = [&] {
    job.importer.complete();
    dispatch_indirect_calls(job);
    assume_kernel(job.module);
  };
  link_support();
  legalise(*job.item, link_support);
  refuse_unsupported(job, false);
  if (job.request.target == abi::Target::traced) trace_accesses(job);
  seal(job);
  assume_few_items(job);

  run_passes(job.module, job.machine, "default<O3>", {.unroll = true, .keep_ranges = true});
  if (rejoin_indices(*job.item)) run_passes(*job.item, job.machine, "instcombine<no-verify-fixpoint>");
  remove_frozen_marks(job.module);
  job.importer.prune({job.item});
  job.observe("3-optimised");
  settle_thread_variables(job);

  legalise_optimised(job.module, link_support);
  refuse_unsupported(job, true);
  seal(job);
  remove_needless_stops(job);
  check_divisions(job);
  move_large_locals(job);
  if (job.request.target != abi::Target::traced) pace_light_items(job);
  watch_waiting_loops(job);
  translate_accesses(job);
  narrow_divisions(job);
  mark_reading_loops(job);
  guard_recursion(job);
  lower_words(job);
  bind_places(job);
  llvm::StripDebugInfo(job.module);
  link_device_support(job);
  job.observe("4-lowered");
}

/// LLVM 22 leaves broken IR when it infers the address space of a masked pointer that goes round a loop.
void expand_pointer_masks(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.getIntrinsicID() != llvm::Intrinsic::ptrmask) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      llvm::IRBuilder<> builder(call);
      llvm::Value* pointer = call->getArgOperand(0);
      llvm::Value* mask = call->getArgOperand(1);
      llvm::Value* dropped =
          builder.CreateAnd(builder.CreatePtrToInt(pointer, mask->getType()), builder.CreateNot(mask));
      call->replaceAllUsesWith(builder.CreatePtrAdd(pointer, builder.CreateNeg(dropped)));
      call->eraseFromParent();
    }
  }
}

/// After the last optimisation, which would undo it.
void schedule_slow_arithmetic(llvm::Module& module, llvm::TargetMachine& machine) {
  for (llvm::Function& function : module) branch_around_slow_choices(function);
  if (quicken_arithmetic(module)) run_passes(module, machine, "function(early-cse,loop-mssa(licm),adce)");
}

/// Told the size of a block, ptxas spills registers so that more blocks fit. In a large kernel it spills
/// thousands.
void free_registers_if_large(llvm::Module& module) {
  constexpr unsigned large = 2500;
  if (module.getInstructionCount() <= large) return;
  for (const char* limit : {"nvvm.maxntid", "nvvm.minctasm"})
    module.getFunction(abi::kernel_name)->removeFnAttr(limit);
}

void generate_emulation(Job& job) {
  const bool ahead_of_time = job.request.instructions != abi::InstructionSet::this_cpu;
  const std::unique_ptr<llvm::Module> module = llvm::CloneModule(job.module);
  const auto machine = create_machine(ahead_of_time ? Processor::any_cpu : Processor::this_cpu);
  retarget(*module, *machine);
  finish_for_emulation(job, *module);
  run_passes(*module, *machine, "default<O1>");
  schedule_slow_arithmetic(*module, *machine);
  job.kernel.x86 = generate_code(*module, *machine, Output::object);
}

}  // namespace

void compile_for_gpu(Job& job) {
  if (job.request.target == abi::Target::gpu && job.libraries.libdevice.empty()) {
    throw Error(Cause::environment,
                "this ferry was built without NVIDIA's libdevice, so it cannot compile for a GPU");
  }
  lower(job);
  if (job.request.target == abi::Target::traced) {
    trace_allocations(job.module);
    job.kernel.needs.stops = true;  // so that the runtime is ready to undo it
    return generate_emulation(job);
  }
  if (job.request.target == abi::Target::emulated) generate_emulation(job);

  finish_for_ptx(job, job.module);
  run_passes(job.module, job.machine, "default<O3>", {.unroll = true});
  move_loads_first(job.module);
  schedule_slow_arithmetic(job.module, job.machine);
  tabulate_coefficients(job.module);
  free_registers_if_large(job.module);
  expand_pointer_masks(job.module);
  job.observe("5-final");
  job.kernel.gpu_code = generate_code(job.module, job.machine, Output::text);
  if (job.request.observe_stage) job.request.observe_stage("kernel.ptx", job.kernel.gpu_code);
}

}  // namespace ferry::compiler
