// LLVM's back ends.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler {

enum class Processor {
  this_cpu,    // with every instruction that it has
  any_cpu,     // x86-64, or whatever a function's own attributes ask for
  avx2_cpu,    // x86-64-v3
  avx512_cpu,  // x86-64-v4
  gpu
};

std::unique_ptr<llvm::TargetMachine> create_machine(Processor processor);

void retarget(llvm::Module& module, const llvm::TargetMachine& machine);

enum class Output { object, text };

/// Verifies the module, then generates its code.
std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, Output output);

}  // namespace ferry::compiler
