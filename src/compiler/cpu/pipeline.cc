#include "compiler/cpu/pipeline.hpp"

#include <llvm/IR/DebugInfo.h>

#include "compiler/cpu/callees.hpp"
#include "compiler/cpu/kernel_loop.hpp"
#include "compiler/cpu/prepare/absent_instructions.hpp"
#include "compiler/cpu/prepare/likely_targets.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/item/address_table.hpp"
#include "compiler/item/argument_words.hpp"
#include "compiler/item/assumptions.hpp"
#include "compiler/item/thread_needs.hpp"
#include "compiler/library/purity.hpp"
#include "compiler/specialise/dispatch.hpp"
#include "compiler/specialise/frozen_marks.hpp"
#include "compiler/specialise/frozen_proof.hpp"

namespace ferry::compiler {
namespace {

bool is_ahead_of_time(const Job& job) { return job.request.instructions != abi::InstructionSet::this_cpu; }

void promote_calls(Job& job) {
  if (!is_ahead_of_time(job)) return cpu::call_likely_targets(job);
  // There is no object graph to take targets from, so likely ones are compiled in.
  dispatch_indirect_calls(job, [](llvm::CallBase& call) { call.addFnAttr(llvm::Attribute::Cold); });
  assume_kernel(job);
}

void optimise(Job& job) {
  mark_arithmetic_as_pure(job.module);
  seal(job);
  run_passes(job.module, job.machine, "default<O2>");
  job.importer.prune({job.item});
}

void finish(Job& job, const KernelLoop& built, const ThreadNeeds& needs) {
  llvm::Function& loop = *built.function;
  loop.setName(abi::kernel_name);
  job.importer.prune({&loop});
  if (!is_ahead_of_time(job)) cpu::redirect_indirect_calls(job.module);
  bind_places(job);
  llvm::StripDebugInfo(job.module);
  run_passes(job.module, job.machine, "globaldce");
  export_thread_needs(job.module, needs);
  if (built.rounds_as_native)
    define_export(job.module, abi::rounds_as_native_name, llvm::ConstantInt::getTrue(loop.getContext()));
}

}  // namespace

std::vector<abi::Address> compile_for_cpu(Job& job, const std::vector<FrozenLoad>& frozen) {
  job.run("promote-calls", [&] { promote_calls(job); });
  job.run("optimise", [&] { optimise(job); });
  if (job.request.instructions == abi::InstructionSet::this_cpu)
    job.run("absent-instructions", [&] { cpu::trap_at_absent_instructions(job.module); });
  ThreadNeeds needs;
  job.run("thread-variables", [&] { needs = settle_thread_variables(job); });
  std::vector<abi::Address> unproved;
  if (!frozen.empty()) job.run("prove-frozen", [&] { unproved = find_unproved_loads(job, frozen); });
  if (!unproved.empty()) return unproved;
  if (remove_frozen_marks(job.module))
    job.run("optimise-again", [&] { run_passes(job.module, job.machine, "default<O2>"); });
  job.run("argument-words", [&] { lower_words(job); });
  job.show("3-optimised");

  const KernelLoop loop = build_kernel_loop(*job.item, job.machine, job.log,
                                            needs.scalar.empty() ? std::nullopt : std::optional(1U));
  job.kernel.lanes = loop.lanes;
  job.kernel.note = needs.scalar.empty() ? loop.note : needs.scalar;
  job.run("finish", [&] { finish(job, loop, needs); });
  job.show("4-final");
  job.target.generate(job);
  return {};
}

}  // namespace ferry::compiler
