#include "compiler/cpu/target.hpp"

#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/ir/machine.hpp"
#include "compiler/item/job.hpp"

namespace ferry::compiler {
namespace {

Processor processor_for(abi::InstructionSet instructions) {
  switch (instructions) {
    case abi::InstructionSet::sse2: return Processor::any_cpu;
    case abi::InstructionSet::avx2: return Processor::avx2_cpu;
    case abi::InstructionSet::avx512: return Processor::avx512_cpu;
    default: return Processor::this_cpu;
  }
}

class CpuTarget : public Target {
 public:
  explicit CpuTarget(Processor processor) : machine_(create_machine(processor)) {}

  llvm::TargetMachine& machine() const override { return *machine_; }

  void generate(Job& job) const override {
    if (job.log.is_observed())
      job.log.show("kernel.s", generate_code(*llvm::CloneModule(job.module), *machine_, Output::text));
    job.run("generate", [&] { job.kernel.x86 = generate_code(job.module, *machine_, Output::object); });
  }

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace

std::unique_ptr<Target> make_cpu_target(abi::InstructionSet instructions) {
  return std::make_unique<CpuTarget>(processor_for(instructions));
}

}  // namespace ferry::compiler
