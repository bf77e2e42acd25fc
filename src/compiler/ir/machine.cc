#include "compiler/ir/machine.hpp"

#include <mutex>
#include <set>

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include "ferry/error.hpp"

namespace ferry::compiler {
namespace {

void register_x86() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();
}

void register_once(void (*register_back_end)()) {
  static std::mutex mutex;
  static auto& done = *new std::set<void (*)()>;  // a loop may start while the program exits
  const std::scoped_lock lock(mutex);
  if (done.insert(register_back_end).second) register_back_end();
}

std::string features_of_this_cpu() {
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures())
    features.AddFeature(feature.first(), feature.second);
  return features.getString();
}

/// Straight-line strength reduction compares every address with every other, which can take minutes:
/// https://github.com/llvm/llvm-project/issues/162376
class SkipStrengthReduction : public llvm::OptPassGate {
 public:
  static bool suits(const llvm::Function& function) { return function.getInstructionCount() > 2000; }

  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*unit*/) const override { return pass != "slsr"; }
};

}  // namespace

std::unique_ptr<llvm::TargetMachine> create_machine(Processor processor) {
  if (processor == Processor::this_cpu)
    return create_machine(register_x86, host_triple, llvm::sys::getHostCPUName().str(),
                          features_of_this_cpu());
  const char* name = processor == Processor::avx512_cpu ? "x86-64-v4"
                     : processor == Processor::avx2_cpu ? "x86-64-v3"
                                                        : "x86-64";
  return create_machine(register_x86, host_triple, name, "");
}

std::unique_ptr<llvm::TargetMachine> create_machine(void (*register_back_end)(), const char* triple_name,
                                                    const std::string& processor,
                                                    const std::string& features) {
  register_once(register_x86);  // it reads the assembly in any unit
  register_once(register_back_end);
  const llvm::Triple triple(triple_name);
  llvm::TargetOptions options;
  options.UseInitArray = true;
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw Error(Cause::environment, problem);
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(triple, processor, features, options, llvm::Reloc::PIC_, std::nullopt,
                                  llvm::CodeGenOptLevel::Aggressive));
}

void retarget(llvm::Module& module, const llvm::TargetMachine& machine) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
}

std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, Output output) {
  std::string problems;
  llvm::raw_string_ostream problem_stream(problems);
  if (llvm::verifyModule(module, &problem_stream)) throw Error(Cause::internal, "invalid IR: " + problems);

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  machine.addPassesToEmitFile(
      passes, stream, nullptr,
      output == Output::object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile);
  static SkipStrengthReduction gate;
  if (llvm::any_of(module, gate.suits)) module.getContext().setOptPassGate(gate);
  passes.run(module);
  return std::string(code);
}

}  // namespace ferry::compiler
