#include "compiler/cpu/callees.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/cpu/scalar_code.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/item/address_table.hpp"
#include "compiler/library/purity.hpp"
#include "compiler/specialise/specialise.hpp"
#include "interface/callee.hpp"

namespace ferry::compiler::cpu {
namespace {

/// For a pointer straight into libm. Null for any function that does not just map numbers to a number.
llvm::Function* wrap(llvm::Function& declaration) {
  llvm::FunctionType* type = declaration.getFunctionType();
  if (type->isVarArg() || type->getReturnType()->isVoidTy() ||
      !llvm::all_of(type->params(), std::mem_fn(&llvm::Type::isFloatingPointTy))) {
    return nullptr;
  }
  auto* wrapper = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "ferry_callee",
                                         declaration.getParent());
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(wrapper->getContext(), "", wrapper));
  const llvm::SmallVector<llvm::Value*> arguments(llvm::make_pointer_range(wrapper->args()));
  builder.CreateRet(builder.CreateCall(&declaration, arguments));
  return wrapper;
}

llvm::Function* import_callee(Job& job) {
  if (job.importer.declare_function(job.request.body) == nullptr) return nullptr;
  job.importer.complete();
  llvm::Function* function = job.importer.declare_function(job.request.body);
  return function != nullptr && function->isDeclaration() ? wrap(*function) : function;
}

}  // namespace

void redirect_indirect_calls(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!is_indirect_call(instruction)) continue;
      auto& call = llvm::cast<llvm::CallBase>(instruction);
      llvm::IRBuilder<> builder(&call);
      llvm::CallInst* code = builder.CreateCall(
          module.getOrInsertFunction(abi::find_callee_name, builder.getPtrTy(), builder.getPtrTy()),
          call.getCalledOperand());
      code->setDoesNotThrow();
      call.setCalledOperand(code);
    }
  }
}

abi::Kernel compile_callee(Job& job) {
  job.module.getOrInsertNamedMetadata(abi::callee_mark);
  mark_mathematics_as_watched(job.module);  // the caller may read errno
  job.item = import_callee(job);
  if (job.item != nullptr) simplify_module(job);
  if (job.item != nullptr && llvm::any_of(job.module, differs_from_native)) {
    seal(job);
    optimise_scalar_code(job.module, job.machine);
    job.item->setName(abi::kernel_name);
    job.item->setComdat(nullptr);
    redirect_indirect_calls(job.module);
    bind_places(job);
    llvm::StripDebugInfo(job.module);
    job.show("4-final");
    job.target.generate(job);
  }
  job.kernel.recipe.links = job.importer.links();
  return std::move(job.kernel);
}

}  // namespace ferry::compiler::cpu
