#include "compiler/ir/passes.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>

#include "compiler/ir/masked_loads.hpp"
#include "ferry/error.hpp"

namespace ferry::compiler {
namespace {

template <class Unit>
void run_pipeline(Unit& unit, llvm::TargetMachine& machine, llvm::StringRef pipeline, PassTuning tuning) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;

  llvm::PipelineTuningOptions options;
  options.LoopUnrolling = tuning.unroll;
  options.LoopInterleaving = tuning.vectorise;
  // Parsing "default<O2>" turns both vectorisers on, whatever the options say.
  llvm::PassInstrumentationCallbacks instrumentation;
  instrumentation.registerShouldRunOptionalPassCallback([&](llvm::StringRef pass, const llvm::Any&) {
    if (pass == "LoopUnrollPass" || pass == "DivRemPairsPass") return !tuning.keep_ranges;
    return tuning.vectorise || (pass != "LoopVectorizePass" && pass != "SLPVectorizerPass");
  });
  keep_masked_loads_in_place(instrumentation);
  llvm::PassBuilder builder(&machine, options, std::nullopt, &instrumentation);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);

  llvm::PassManager<Unit> passes;
  if (auto problem = builder.parsePassPipeline(passes, pipeline)) {
    throw Error(Cause::internal, llvm::toString(std::move(problem)));
  }
  if constexpr (std::is_same_v<Unit, llvm::Module>) {
    passes.run(unit, modules);
  } else {
    passes.run(unit, functions);
  }
}

}  // namespace

void run_passes(llvm::Module& module, llvm::TargetMachine& machine, llvm::StringRef pipeline,
                PassTuning tuning) {
  run_pipeline(module, machine, pipeline, tuning);
}

void run_passes(llvm::Function& function, llvm::TargetMachine& machine, llvm::StringRef pipeline,
                PassTuning tuning) {
  run_pipeline(function, machine, pipeline, tuning);
}

}  // namespace ferry::compiler
