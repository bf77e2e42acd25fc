#include "compiler/openmp/clocks.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/serial.hpp"

namespace ferry::compiler::openmp {

void await_loops_at_clocks(llvm::Module& module) {
  for (const char* name :
       {"omp_get_wtime", "MPI_Wtime", "clock_gettime", "gettimeofday", "timespec_get", "time", "times",
        "clock", "getrusage", "_ZNSt6chrono3_V212steady_clock3nowEv", "_ZNSt6chrono3_V212system_clock3nowEv",
        "llvm.x86.rdtsc", "llvm.x86.rdtscp", "llvm.readcyclecounter"}) {
    llvm::Function* clock = module.getFunction(name);
    if (clock == nullptr || !clock->isDeclaration()) continue;
    for (llvm::Use& use : clock->uses()) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
      if (call == nullptr || !call->isCallee(&use)) continue;
      llvm::IRBuilder<> builder(call);
      builder.SetInsertPoint(
          llvm::SplitBlockAndInsertIfElse(ask_if_inside_item(builder), call->getIterator(), false));
      call_runtime(builder, "ferry_await_loops", builder.getVoidTy());
    }
  }
}

}  // namespace ferry::compiler::openmp
