#include "compiler/gpu/nvptx/target.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/gpu/entry.hpp"
#include "compiler/gpu/nvptx/coefficients.hpp"
#include "compiler/gpu/nvptx/fences.hpp"
#include "compiler/gpu/nvptx/libdevice.hpp"
#include "compiler/gpu/nvptx/primitives.hpp"
#include "compiler/gpu/nvptx/rough_arithmetic.hpp"
#include "compiler/gpu/nvptx/tiny_addends.hpp"
#include "compiler/gpu/nvptx/unselectable.hpp"
#include "compiler/gpu/tune/early_loads.hpp"
#include "compiler/gpu/tune/quick_arithmetic.hpp"
#include "compiler/gpu/tune/sine_pairs.hpp"
#include "compiler/ir/machine.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/library/slow_choices.hpp"

namespace ferry::compiler {
namespace {

void register_nvptx() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

/// NVPTX inlines functions eleven times as large as x86 does, which is too much for one with many calls.
void restrain_inlining(llvm::Module& module) {
  constexpr unsigned many_calls = 64;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && function.hasNUsesOrMore(many_calls))
      function.addFnAttr("function-inline-threshold", "225");
  }
}

/// LLVM 22 leaves broken IR when it infers the address space of a masked pointer that goes round a loop:
/// https://github.com/llvm/llvm-project/pull/205749
void expand_pointer_masks(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.getIntrinsicID() != llvm::Intrinsic::ptrmask) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      llvm::IRBuilder<> builder(call);
      llvm::Value* pointer = call->getArgOperand(0);
      llvm::Value* mask = call->getArgOperand(1);
      llvm::Value* dropped =
          builder.CreateAnd(builder.CreatePtrToInt(pointer, mask->getType()), builder.CreateNot(mask));
      call->replaceAllUsesWith(builder.CreatePtrAdd(pointer, builder.CreateNeg(dropped)));
      call->eraseFromParent();
    }
  }
}

/// Told the size of a block, ptxas spills registers so that more blocks fit. In a large kernel it spills
/// thousands.
void free_registers_if_large(Job& job) {
  constexpr unsigned large = 2500;
  const unsigned size = job.module.getInstructionCount();
  if (size <= large) return;
  llvm::Function& kernel = *job.module.getFunction(abi::kernel_name);
  for (const char* limit : {"nvvm.maxntid", "nvvm.minctasm"}) kernel.removeFnAttr(limit);
  // One that follows pointers mostly waits for memory, and gains more from threads than from registers.
  if (job.kernel.needs.page_table && size <= 2 * large) kernel.addFnAttr("nvvm.maxnreg", "96");
}

void branch_around_all_slow_choices(llvm::Module& module) {
  for (llvm::Function& function : module) branch_around_slow_choices(function);
}

constexpr Pass<Job> passes[] = {
    {"primitives", link_ptx_primitives},
    {"sine-pairs", on_module<join_sine_pairs>},
    {"libdevice", [](Job& job) { call_libdevice(job.module, job.libraries.gpu_mathematics); }},
    {"exports", on_module<keep_only_exports>},
    {"optimise-kernel",
     [](Job& job) { run_passes(job.module, job.machine, "default<O3>", {.unroll = true}); }},
    // The optimiser would undo the rest.
    {"loads-first", on_module<move_loads_first>},
    {"slow-choices", on_module<branch_around_all_slow_choices>},
    {"quick-arithmetic",
     [](Job& job) { quicken_arithmetic(job.module, job.machine, &nvptx_rough_arithmetic); }},
    {"coefficients", on_module<tabulate_coefficients>},
    {"fences", on_module<fence_atomics>},
    {"tiny-addends", on_module<add_tiny_floats_exactly>},
    {"free-registers", free_registers_if_large},
    {"pointer-masks", on_module<expand_pointer_masks>},
};

class NvptxTarget : public Target {
 public:
  llvm::TargetMachine& machine() const override { return *machine_; }

  AddressSpaces address_spaces() const override {
    return {.global = llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL, .constant = llvm::NVPTXAS::ADDRESS_SPACE_CONST};
  }

  void adapt_imported(llvm::Module& module) const override { restrain_inlining(module); }

  Unselectable find_unselectable(llvm::Module& module) const override {
    return compiler::find_unselectable(module);
  }

  void generate(Job& job) const override {
    job.run(passes);
    job.show("5-final");
    job.run("generate", [&] { job.kernel.gpu_code = generate_code(job.module, *machine_, Output::text); });
    job.log.show("kernel.ptx", job.kernel.gpu_code);
  }

 private:
  // runtime/gpu/cuda/older_cards.hpp rewrites the result for earlier ones.
  std::unique_ptr<llvm::TargetMachine> machine_ =
      create_machine(register_nvptx, "nvptx64-nvidia-cuda", "sm_75", "+ptx78");
};

}  // namespace

constinit const std::span<const Pass<Job>> nvptx_passes = passes;

std::unique_ptr<Target> make_nvptx_target() { return std::make_unique<NvptxTarget>(); }

}  // namespace ferry::compiler
