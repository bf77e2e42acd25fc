// The entry of libferry-offload.so, the pass plugin that `--offload` adds to Clang.
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

#include "compiler/openmp/offload.hpp"

namespace {

/// Clang verifies nothing, so it would crash or miscompile.
void refuse_if_broken(llvm::Module& module) {
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (!llvm::verifyModule(module, &stream)) return;
  llvm::reportFatalUsageError(
      llvm::Twine(module.getSourceFileName()) +
      ": ferry made a fault in offloading this file; compile it without --offload.\n" + problem);
}

struct OffloadPass : llvm::PassInfoMixin<OffloadPass> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
    if (module.getTargetTriple().getArch() == llvm::Triple::x86_64) {
      ferry::compiler::openmp::offload(
          module, analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager());
      refuse_if_broken(module);
    }
    return llvm::PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming)
};

void add_passes(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel) { passes.addPass(OffloadPass()); });
}

}  // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "ferry-offload", "1", add_passes};
}
