// LLVM's back ends.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler {

inline constexpr const char* host_triple = "x86_64-pc-linux-gnu";

/// The host's processors.
enum class Processor {
  this_cpu,    // with every instruction that it has
  any_cpu,     // x86-64, or whatever a function's own attributes ask for
  avx2_cpu,    // x86-64-v3
  avx512_cpu,  // x86-64-v4
};

std::unique_ptr<llvm::TargetMachine> create_machine(Processor processor);

/// Any other machine. `register_back_end` is called once in a process.
std::unique_ptr<llvm::TargetMachine> create_machine(void (*register_back_end)(), const char* triple_name,
                                                    const std::string& processor,
                                                    const std::string& features);

void retarget(llvm::Module& module, const llvm::TargetMachine& machine);

enum class Output { object, text };

/// Verifies the module, then generates its code.
std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, Output output);

}  // namespace ferry::compiler
