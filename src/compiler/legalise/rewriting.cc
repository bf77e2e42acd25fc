#include "compiler/legalise/rewriting.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

namespace ferry::compiler {

llvm::CallInst* call_by_name(llvm::IRBuilder<>& builder, llvm::StringRef name, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  llvm::Function& caller = *builder.GetInsertBlock()->getParent();
  llvm::FunctionCallee callee =
      caller.getParent()->getOrInsertFunction(name, llvm::FunctionType::get(result, types, false));
  llvm::CallInst* call = builder.CreateCall(callee, arguments);
  if (const auto* function = llvm::dyn_cast<llvm::Function>(callee.getCallee())) {
    call->setCallingConv(function->getCallingConv());
  }
  if (!call->getDebugLoc() && caller.getSubprogram() != nullptr) {
    call->setDebugLoc(llvm::DILocation::get(caller.getContext(), 0, 0, caller.getSubprogram()));
  }
  return call;
}

void mark_pure(llvm::Function& function) {
  function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setNoSync();
}

}  // namespace ferry::compiler
