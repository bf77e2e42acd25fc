// run-pass NAME FILE: runs one pass alone on a file of IR, whose function `item` is the item, and prints the
// result. There is no support library and no running program, so calls of either stay declarations.
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/cpu/preparation.hpp"
#include "compiler/cpu/prepare/stays_scalar.hpp"
#include "compiler/cpu/scalar_code.hpp"
#include "compiler/gpu/nvptx/target.hpp"
#include "compiler/gpu/pipeline.hpp"
#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/machine.hpp"

namespace ferry::compiler {
namespace {

class EmptyProgram : public abi::Program {
  const abi::Unit* unit(abi::Hash /*id*/) const override { return nullptr; }
  abi::Address address_of(const abi::SymbolId& /*symbol*/) const override { return 0; }
  std::optional<abi::SymbolId> definition_at(abi::Address /*address*/) const override { return {}; }
  std::optional<abi::SymbolId> symbol_at(abi::Address /*address*/) const override { return {}; }
  bool read(abi::Address /*address*/, void* /*to*/, std::size_t /*size*/) const override { return false; }
};

template <class State>
const Pass<State>* find_pass(std::string_view name,
                             std::initializer_list<std::span<const Pass<State>>> tables) {
  for (const auto& passes : tables) {
    if (const auto found = std::ranges::find(passes, name, &Pass<State>::name); found != passes.end())
      return &*found;
  }
  return nullptr;
}

void run_for_gpu(const Pass<Job>& pass, llvm::Function& item) {
  llvm::Module& module = *item.getParent();
  const std::unique_ptr<Target> target = make_nvptx_target();
  retarget(module, target->machine());
  const abi::KernelRequest request{.target = abi::Target::gpu};
  const EmptyProgram program;
  llvm::Module empty("", module.getContext());
  retarget(empty, target->machine());
  const std::string nothing = write_bitcode(empty);
  const Libraries libraries{.device = nothing};
  PassLog log;
  Job job{
      request, program, libraries, *target, log, module, Importer(module, program, {}, ThreadVariables({})),
      {},      &item};
  pass.run(job);
  for (const abi::Site& site : job.kernel.sites) {
    if (!site.refusal.empty())
      llvm::outs() << "; refused: " << llvm::StringRef(site.refusal).split('\n').first << '\n';
  }
}

void run_for_cpu(const Pass<cpu::Preparation>& pass, llvm::Function& item) {
  const auto machine = create_machine(Processor::avx2_cpu);
  retarget(*item.getParent(), *machine);
  cpu::Preparation work{
      .body = item, .item = item, .machine = *machine, .unit = cpu::find_vector_unit(*machine)};
  try {
    pass.run(work);
  } catch (const cpu::StaysScalar& refusal) {
    llvm::outs() << "; stays scalar: " << refusal.reason << '\n';
  }
}

int fail(const llvm::Twine& message) {
  llvm::errs() << "run-pass: " << message << '\n';
  return 1;
}

int run(std::string_view name, const char* file) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const std::unique_ptr<llvm::Module> module = llvm::parseIRFile(file, problem, context);
  if (!module) return fail(file + (":" + llvm::Twine(problem.getLineNo())) + ": " + problem.getMessage());
  llvm::Function* item = module->getFunction("item");
  if (item == nullptr) return fail("the file has no function `item`");

  if (const auto* pass = find_pass<Job>(name, {gpu_legalising_passes, gpu_lowering_passes, nvptx_passes})) {
    run_for_gpu(*pass, *item);
  } else if (const auto* pass = find_pass<cpu::Preparation>(name, {cpu::preparing_passes})) {
    run_for_cpu(*pass, *item);
  } else {
    return fail("no pass that runs alone is named " + llvm::Twine(name));
  }
  module->print(llvm::outs(), nullptr);
  return llvm::verifyModule(*module, &llvm::errs()) ? 1 : 0;
}

}  // namespace
}  // namespace ferry::compiler

// NOLINTNEXTLINE(bugprone-exception-escape): a pass that throws should end the test
int main(int count, char** arguments) {
  if (count != 3) return ferry::compiler::fail("usage: run-pass NAME FILE");
  return ferry::compiler::run(arguments[1], arguments[2]);
}
