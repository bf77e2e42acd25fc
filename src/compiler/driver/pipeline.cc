#include "compiler/driver/pipeline.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cpu/callees.hpp"
#include "compiler/cpu/kernel_loop.hpp"
#include "compiler/cpu/prepare/likely_targets.hpp"
#include "compiler/gpu/pipeline.hpp"
#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/machine.hpp"
#include "compiler/ir/normalise.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/ir/source_lines.hpp"
#include "compiler/item/address_table.hpp"
#include "compiler/item/argument_words.hpp"
#include "compiler/item/item.hpp"
#include "compiler/item/thread_needs.hpp"
#include "compiler/library/calls.hpp"
#include "compiler/specialise/dispatch.hpp"
#include "compiler/specialise/frozen_marks.hpp"
#include "compiler/specialise/frozen_proof.hpp"
#include "compiler/specialise/specialise.hpp"
#include "compiler/unit/embed.hpp"
#include "interface/callee.hpp"

namespace ferry::compiler {
namespace {

Processor processor_for(abi::InstructionSet instructions) {
  switch (instructions) {
    case abi::InstructionSet::sse2: return Processor::any_cpu;
    case abi::InstructionSet::avx2: return Processor::avx2_cpu;
    case abi::InstructionSet::avx512: return Processor::avx512_cpu;
    default: return Processor::this_cpu;
  }
}

/// Returns the frozen loads that turn out to be unsafe. If there are any, there is no kernel.
std::vector<abi::Address> compile_for_cpu(Job& job, const std::vector<FrozenLoad>& frozen) {
  if (job.request.instructions == abi::InstructionSet::this_cpu) {
    cpu::call_likely_targets(job);
  } else {
    // Ahead of time there is no object graph to take targets from, so likely ones are compiled in.
    dispatch_indirect_calls(job);
    assume_kernel(job.module);
  }
  mark_arithmetic_as_pure(job.module);
  seal(job);
  run_passes(job.module, job.machine, "default<O2>");
  job.importer.prune({job.item});
  const ThreadNeeds needs = settle_thread_variables(job);
  if (!frozen.empty()) {
    if (std::vector<abi::Address> unproved = find_unproved_loads(job, frozen); !unproved.empty())
      return unproved;
  }
  if (remove_frozen_marks(job.module)) run_passes(job.module, job.machine, "default<O2>");
  lower_words(job);
  job.observe("3-optimised");

  const KernelLoop loop =
      build_kernel_loop(*job.item, job.machine, needs.scalar.empty() ? std::nullopt : std::optional(1U));
  loop.function->setName(abi::kernel_name);
  job.kernel.lanes = loop.lanes;
  job.kernel.note = needs.scalar.empty() ? loop.note : needs.scalar;
  job.importer.prune({loop.function});
  if (job.request.instructions == abi::InstructionSet::this_cpu) cpu::redirect_indirect_calls(job.module);
  bind_places(job);
  llvm::StripDebugInfo(job.module);
  run_passes(job.module, job.machine, "globaldce");
  export_thread_needs(job.module, needs);
  job.observe("4-final");

  if (job.request.observe_stage) {
    job.request.observe_stage("kernel.s",
                              generate_code(*llvm::CloneModule(job.module), job.machine, Output::text));
  }
  job.kernel.x86 = generate_code(job.module, job.machine, Output::object);
  return {};
}

}  // namespace

abi::Kernel compile_kernel(llvm::LLVMContext& context, const abi::KernelRequest& request,
                           const abi::Program& program, const Libraries& libraries) {
  const bool on_cpu = request.target == abi::Target::cpu;
  const auto machine = create_machine(on_cpu ? processor_for(request.instructions) : Processor::gpu);
  std::vector<llvm::StringRef> support{libraries.common};
  if (!on_cpu) support.push_back(libraries.library);

  std::set<abi::Address> written(request.written.begin(), request.written.end());
  bool is_watched = false;
  // Ahead of time, the general kernel must serve a thread that has initialised nothing.
  ThreadSharing sharing{.asks_guards = request.instructions == abi::InstructionSet::this_cpu ||
                                       request.hints.specialise};
  // A callee stands for the program's own code, which the kernel that calls it cannot see.
  if (abi::is_for_callee(request)) sharing.extent = ThreadSharing::none;
  for (int attempt = 0;; ++attempt) {
    llvm::Module module("kernel", context);
    retarget(module, *machine);
    if (request.target == abi::Target::traced) forbid_speculation(module);
    if (is_watched) mark_mathematics_as_watched(module);
    Job job{request,  program, libraries,
            *machine, module,  Importer(module, program, support, ThreadVariables(sharing)),
            written};
    if (abi::is_for_callee(request)) return cpu::compile_callee(job);
    job.kernel.hints = request.hints;
    // Freezing less can leave more unknown writes, so the attempts need not settle.
    if (attempt >= 2) job.kernel.hints.specialise = false;

    build_item(job);
    job.observe("1-imported");
    const std::vector<FrozenLoad> frozen = specialise(job);
    job.kernel.line = first_users_function(*job.item);
    job.observe("2-specialised");
    try {
      if (!on_cpu) {
        compile_for_gpu(job);
      } else if (const std::vector<abi::Address> unproved = compile_for_cpu(job, frozen); !unproved.empty()) {
        written.insert(unproved.begin(), unproved.end());
        continue;
      }
    } catch (const ThreadSharing& less) {
      sharing = less;
      --attempt;
      continue;
    }
    if (was_purified_wrongly(module)) {
      is_watched = true;
      continue;
    }
    job.kernel.recipe.links = job.importer.links();
    return std::move(job.kernel);
  }
}

std::string compile_unit(llvm::LLVMContext& context, std::string_view bitcode) {
  const auto machine = create_machine(Processor::any_cpu);
  const std::unique_ptr<llvm::Module> module = read_bitcode(bitcode, context);
  embed_unit(*module);
  llvm::StripDebugInfo(*module);
  run_passes(*module, *machine, "default<O2>", {.unroll = true, .vectorise = true});
  list_declarations(*module);
  return generate_code(*module, *machine, Output::object);
}

}  // namespace ferry::compiler
