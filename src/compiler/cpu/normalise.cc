#include "compiler/cpu/normalise.hpp"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/cpu/local_arrays.hpp"
#include "compiler/cpu/slow_choices.hpp"
#include "compiler/passes.hpp"

namespace ferry::compiler::cpu {
namespace {

void use_byte_offsets(llvm::Function& body) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(body))) {
    auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    if (address == nullptr || address->getType()->isVectorTy()) continue;
    llvm::IRBuilder<> builder(address);
    llvm::Value* offset = llvm::emitGEPOffset(&builder, body.getDataLayout(), address);
    address->replaceAllUsesWith(
        builder.CreatePtrAdd(address->getPointerOperand(), offset, "", address->getNoWrapFlags()));
    address->eraseFromParent();
  }
}

}  // namespace

void normalise(llvm::Function& body, llvm::TargetMachine& machine) {
  run_passes(body, machine,
             "sroa,instcombine<no-verify-fixpoint>,scalarizer<load-store>,early-cse,loop-mssa(licm),adce,"
             "simplifycfg");
  branch_around_slow_choices(body);
  access_by_element(body);
  use_byte_offsets(body);
  run_passes(body, machine, "lower-switch");
  for (llvm::BasicBlock& block : body) llvm::ConstantFoldTerminator(&block);
  llvm::removeUnreachableBlocks(body);
  run_passes(body, machine, "mergereturn,fix-irreducible,loop-simplify,lcssa");
}

}  // namespace ferry::compiler::cpu
