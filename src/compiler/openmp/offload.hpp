// `--offload` for OpenMP. It runs at the start of Clang's pipeline, before the unit is embedded.
//
// Each worksharing loop stays as Clang wrote it, and gets a twin that is a ferry loop. Just before the loop,
// its threads ask the runtime to run the twin, and then skip the iterations that were done. So whatever is
// not known to be safe, here or at run time, simply goes on as written.
#pragma once

#include <llvm/IR/PassManager.h>

namespace ferry::compiler::openmp {

void offload(llvm::Module& module, llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
