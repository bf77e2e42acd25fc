// A launch may return while a GPU is still at work, and only a clock could tell. An unedited program times
// its loops as it always has, so it waits for the GPU before it reads one.
#pragma once

namespace llvm {
class Module;
}

namespace ferry::compiler::openmp {

void await_loops_at_clocks(llvm::Module& module);

}  // namespace ferry::compiler::openmp
