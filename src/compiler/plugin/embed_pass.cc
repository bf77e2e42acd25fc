// The entry of libferry-embed.so, the pass plugin with which `ferry cc` runs Clang.
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

#include "compiler/ir/masked_loads.hpp"
#include "compiler/unit/embed.hpp"
#include "compiler/unit/large_statics.hpp"

namespace {

template <auto Step>
struct Pass : llvm::PassInfoMixin<Pass<Step>> {
  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) {
    if (module.getTargetTriple().getArch() == llvm::Triple::x86_64) Step(module);
    return llvm::PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming)
};

void embed(llvm::Module& module) { ferry::compiler::embed_unit(module, ferry::compiler::Linking::by_user); }

void add_passes(llvm::PassBuilder& builder) {
  if (auto* instrumentation = builder.getPassInstrumentationCallbacks())
    ferry::compiler::keep_masked_loads_in_place(*instrumentation);
  builder.registerPipelineStartEPCallback([](llvm::ModulePassManager& passes, llvm::OptimizationLevel) {
    passes.addPass(Pass<embed>());
    passes.addPass(Pass<ferry::compiler::announce_large_statics>());
  });
  builder.registerOptimizerLastEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel, llvm::ThinOrFullLTOPhase) {
        passes.addPass(Pass<ferry::compiler::list_declarations>());
      });
}

}  // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "ferry", "1", add_passes};
}
