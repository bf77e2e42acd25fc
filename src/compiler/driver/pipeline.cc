#include "compiler/driver/pipeline.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/cpu/callees.hpp"
#include "compiler/cpu/pipeline.hpp"
#include "compiler/driver/targets.hpp"
#include "compiler/gpu/pipeline.hpp"
#include "compiler/gpu/stops/complaints.hpp"
#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/machine.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/ir/source_lines.hpp"
#include "compiler/item/item.hpp"
#include "compiler/library/purity.hpp"
#include "compiler/specialise/specialise.hpp"
#include "compiler/unit/embed.hpp"
#include "interface/callee.hpp"

namespace ferry::compiler {

abi::Kernel compile_kernel(llvm::LLVMContext& context, const abi::KernelRequest& request,
                           const abi::Program& program, const Libraries& libraries) {
  const bool on_cpu = request.target == abi::Target::cpu;
  const std::unique_ptr<Target> target = make_target(request, libraries);
  PassLog log(request.observe_stage);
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
    retarget(module, target->machine());
    if (is_watched) mark_mathematics_as_watched(module);
    Job job{request,
            program,
            libraries,
            *target,
            log,
            module,
            Importer(module, program, support, ThreadVariables(sharing)),
            written};
    if (abi::is_for_callee(request)) return cpu::compile_callee(job);
    job.kernel.hints = request.hints;
    // Freezing less can leave more unknown writes, so the attempts need not settle.
    if (attempt >= 2) job.kernel.hints.specialise = false;

    job.run("import", [&] { build_item(job); });
    job.show("1-imported");
    if (!on_cpu) job.run("complaints", [&] { stop_at_complaints(job); });
    std::vector<FrozenLoad> frozen;
    job.run("specialise", [&] { frozen = specialise(job); });
    job.kernel.line = first_users_function(*job.item);
    job.show("2-specialised");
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
    log.show_times();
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
