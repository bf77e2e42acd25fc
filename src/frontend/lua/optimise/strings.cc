#include "frontend/lua/optimise/strings.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "format/lua.hpp"
#include "support/lua/layout.hpp"

namespace ferry::lua {
namespace {

constexpr unsigned blocks_argument = 1;  // of a failure

/// Whether it is a call that takes the arena, reads only strings, and does nothing but make another.
bool makes_string(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  if (!call) return false;
  llvm::StringRef name = call->getCalledOperand()->getName();
  return name.consume_front("ferry_lua_") &&
         (name == "join" || name == "number_text" || name == "hexadecimal" || name.starts_with("format_"));
}

/// Adds the calls that make strings for `call` alone, and then `call`.
void gather(llvm::CallInst* call, llvm::SetVector<llvm::CallInst*>& calls) {
  for (llvm::Value* argument : call->args()) {
    if (makes_string(argument) && argument->hasOneUser()) gather(llvm::cast<llvm::CallInst>(argument), calls);
  }
  calls.insert(call);
}

bool outline(llvm::CallInst* failure) {
  llvm::SetVector<llvm::CallInst*> calls;
  gather(failure, calls);
  if (calls.size() == 1) return false;
  llvm::SetVector<llvm::Value*> inputs;
  for (llvm::CallInst* call : calls) {
    for (llvm::Value* argument : llvm::drop_begin(call->args(), call == failure ? 0 : 1)) {
      if (!llvm::isa<llvm::Constant>(argument) && !calls.contains(llvm::dyn_cast<llvm::CallInst>(argument)))
        inputs.insert(argument);
    }
  }

  llvm::Module& module = *failure->getModule();
  llvm::IRBuilder<> ir(failure);
  const auto types = llvm::map_to_vector(inputs, [](llvm::Value* input) { return input->getType(); });
  auto* function = llvm::Function::Create(llvm::FunctionType::get(ir.getVoidTy(), types, false),
                                          llvm::Function::InternalLinkage, "fail_with_message", module);
  function->addFnAttrs({module.getContext(), failure->getCalledFunction()->getAttributes().getFnAttrs()});
  ir.CreateCall(function, inputs.getArrayRef());

  ir.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  ir.SetCurrentDebugLocation({});
  llvm::Value* arena = ir.CreateAlloca(llvm::ArrayType::get(ir.getPtrTy(), sizeof(Arena) / sizeof(void*)));
  ir.CreateCall(module.getFunction(abi::lua_notice_symbol));
  ir.CreateMemSet(arena, ir.getInt8(0), sizeof(Arena), llvm::Align(alignof(Arena)));
  llvm::Value* blocks = ir.CreateInBoundsPtrAdd(arena, ir.getInt64(offsetof(Arena, blocks)));
  for (llvm::CallInst* call : calls) {
    call->removeFromParent();
    call->setDebugLoc({});
    ir.Insert(call);
    for (llvm::Argument& parameter : function->args())
      call->replaceUsesOfWith(inputs[parameter.getArgNo()], &parameter);
    if (call != failure) call->setArgOperand(0, arena);
  }
  ir.CreateUnreachable();
  // The new blocks continue the item's list, so that the failure frees both.
  llvm::IRBuilder<>(calls.front()).CreateStore(failure->getArgOperand(blocks_argument), blocks);
  failure->setArgOperand(blocks_argument, llvm::IRBuilder<>(failure).CreateLoad(ir.getPtrTy(), blocks));
  return true;
}

}  // namespace

bool remove_unused_strings(llvm::Function& function) {
  std::vector<llvm::Instruction*> unused;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.use_empty() && makes_string(&instruction)) unused.push_back(&instruction);
  }
  for (llvm::Instruction* instruction : unused) instruction->eraseFromParent();
  return !unused.empty();
}

bool outline_messages(llvm::Function& function) {
  std::vector<llvm::CallInst*> failures;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call && call->getCalledOperand()->getName() == abi::lua_failure_symbol) failures.push_back(call);
  }
  return std::ranges::count_if(failures, outline) != 0;
}

}  // namespace ferry::lua
