#include "compiler/ir/machine.hpp"

#include <mutex>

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

void initialise_back_ends() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

std::string features_of_this_cpu() {
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures())
    features.AddFeature(feature.first(), feature.second);
  return features.getString();
}

/// Straight-line strength reduction compares every address with every other, which can take minutes.
class SkipStrengthReduction : public llvm::OptPassGate {
 public:
  static bool suits(const llvm::Function& function) { return function.getInstructionCount() > 2000; }

  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*unit*/) const override { return pass != "slsr"; }
};

}  // namespace

std::unique_ptr<llvm::TargetMachine> create_machine(Processor processor) {
  static std::once_flag initialised;
  std::call_once(initialised, initialise_back_ends);

  const llvm::Triple triple(processor == Processor::gpu ? "nvptx64-nvidia-cuda" : "x86_64-pc-linux-gnu");
  std::string name = "x86-64";
  std::string features;
  if (processor == Processor::this_cpu) {
    name = llvm::sys::getHostCPUName();
    features = features_of_this_cpu();
  } else if (processor == Processor::avx2_cpu || processor == Processor::avx512_cpu) {
    name = processor == Processor::avx2_cpu ? "x86-64-v3" : "x86-64-v4";
  } else if (processor == Processor::gpu) {
    // The oldest GPU that ferry supports. The driver compiles this PTX for the card that it has.
    name = "sm_75";
    features = "+ptx78";
  }
  llvm::TargetOptions options;
  options.UseInitArray = true;
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw Error(Cause::environment, problem);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, name, features, options, llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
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
