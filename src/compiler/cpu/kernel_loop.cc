#include "compiler/cpu/kernel_loop.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/passes.hpp"

namespace ferry::compiler {

KernelLoop build_kernel_loop(llvm::Function& item, llvm::TargetMachine& machine) {
  llvm::Module& module = *item.getParent();
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* index_type = builder.getInt64Ty();
  auto* type =
      llvm::FunctionType::get(builder.getVoidTy(), {index_type, index_type, builder.getPtrTy()}, false);
  auto* loop = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "ferry_kernel_loop", module);
  loop->setUWTableKind(llvm::UWTableKind::Async);
  auto* entry = llvm::BasicBlock::Create(module.getContext(), "entry", loop);
  auto* body = llvm::BasicBlock::Create(module.getContext(), "item", loop);
  auto* done = llvm::BasicBlock::Create(module.getContext(), "done", loop);

  builder.SetInsertPoint(entry);
  builder.CreateCondBr(builder.CreateICmpSLT(loop->getArg(0), loop->getArg(1)), body, done);
  builder.SetInsertPoint(body);
  llvm::PHINode* index = builder.CreatePHI(index_type, 2);
  builder.CreateCall(&item, {index, loop->getArg(2)})->setCallingConv(item.getCallingConv());
  llvm::Value* next = builder.CreateNSWAdd(index, builder.getInt64(1));
  index->addIncoming(loop->getArg(0), entry);
  index->addIncoming(next, body);
  builder.CreateCondBr(builder.CreateICmpSLT(next, loop->getArg(1)), body, done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();

  item.setLinkage(llvm::GlobalValue::InternalLinkage);
  run_passes(module, machine, "default<O3>", {.unroll = true, .vectorise = true});
  return {.function = loop};
}

}  // namespace ferry::compiler
