#include "compiler/ir/rewriting.hpp"

#include <llvm/ADT/SetVector.h>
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

void call_raise(llvm::IRBuilder<>& builder) {
  llvm::CallInst* call = call_by_name(builder, raise_name, builder.getVoidTy());
  call->setDoesNotReturn();
  call->setDoesNotThrow();
}

std::vector<llvm::CallBase*> calls_of(llvm::Function& function) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Use& use : function.uses()) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    if (call != nullptr && call->isCallee(&use) && call->getCalledFunction() != nullptr)
      calls.push_back(call);
  }
  return calls;
}

bool reaches(llvm::Function& root, llvm::StringRef name) {
  llvm::SetVector<llvm::Function*> callers;
  if (llvm::Function* target = root.getParent()->getFunction(name)) callers.insert(target);
  for (std::size_t next = 0; next < callers.size(); ++next) {
    for (llvm::CallBase* call : calls_of(*callers[next])) callers.insert(call->getFunction());
  }
  return callers.contains(&root);
}

llvm::Function& change_type(llvm::Function& function, llvm::FunctionType* type) {
  llvm::Function* changed = llvm::Function::Create(type, function.getLinkage(), function.getAddressSpace());
  function.getParent()->getFunctionList().insert(function.getIterator(), changed);
  changed->takeName(&function);
  changed->copyAttributesFrom(&function);
  changed->copyMetadata(&function, 0);
  changed->splice(changed->end(), &function);
  for (auto [before, after] : llvm::zip(function.args(), changed->args())) {
    before.mutateType(after.getType());
    before.replaceAllUsesWith(&after);
  }
  function.replaceAllUsesWith(changed);
  function.eraseFromParent();
  return *changed;
}

void mark_pure(llvm::Function& function) {
  function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setNoSync();
}

bool is_indirect_call(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && call->isIndirectCall();
}

void define_export(llvm::Module& module, llvm::StringRef name, llvm::Constant* value) {
  new llvm::GlobalVariable(module, value->getType(), true, llvm::GlobalValue::ExternalLinkage, value, name);
}

}  // namespace ferry::compiler
