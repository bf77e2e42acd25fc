// Runs LLVM's own passes. Its pass builder is slow to compile, so only this file's source includes it.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
class Module;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler {

struct PassTuning {
  bool unroll = false;
  bool vectorise = false;    // LLVM's loop and SLP vectorisers
  bool keep_ranges = false;  // unroll loops wholly or not at all, and leave remainders as they are
};

/// `pipeline` is in the syntax of `opt -passes=`.
void run_passes(llvm::Module& module, llvm::TargetMachine& machine, llvm::StringRef pipeline,
                PassTuning tuning = {});
void run_passes(llvm::Function& function, llvm::TargetMachine& machine, llvm::StringRef pipeline,
                PassTuning tuning = {});

}  // namespace ferry::compiler
