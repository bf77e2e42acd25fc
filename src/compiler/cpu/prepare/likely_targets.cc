#include "compiler/cpu/prepare/likely_targets.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>

#include "compiler/cpu/prepare/cold_paths.hpp"
#include "compiler/library/calls.hpp"
#include "compiler/specialise/sample_values.hpp"
#include "compiler/specialise/specialise.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr int max_depth = 3;  // of targets that make indirect calls themselves
constexpr std::size_t max_targets_of_call = 24;
constexpr std::size_t max_calls = 64;

std::vector<llvm::CallBase*> find_open_calls(llvm::Module& module) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock* block : function.isDeclaration() ? BlockSet() : find_hot_blocks(function)) {
      for (llvm::Instruction& instruction : *block) {
        auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (call != nullptr && call->isIndirectCall() && !call->isMustTailCall() && !is_report(*call)) {
          calls.push_back(call);
        }
      }
    }
  }
  return calls;
}

llvm::SetVector<llvm::Function*> find_targets(Job& job, llvm::CallBase& call) {
  std::vector<abi::SymbolId> symbols = job.kernel.hints.targets;
  for (const abi::Address address : sample_values(job, *call.getCalledOperand())) {
    if (auto symbol = job.program.symbol_at(address)) symbols.push_back(std::move(*symbol));
  }
  llvm::SetVector<llvm::Function*> targets;
  for (const abi::SymbolId& symbol : symbols) {
    llvm::Function* target = job.importer.declare_function(symbol);
    if (target != nullptr && target->getFunctionType() == call.getFunctionType()) targets.insert(target);
  }
  return targets;
}

bool promote(Job& job, llvm::CallBase& call) {
  const llvm::SetVector<llvm::Function*> targets = find_targets(job, call);
  if (targets.empty() || targets.size() > max_targets_of_call) return false;
  for (llvm::Function* target : targets) {
    llvm::versionCallSite(call, target, nullptr).setCalledOperand(target);
  }

  llvm::IRBuilder<> builder(&call);
  const llvm::FunctionCallee report =
      job.module.getOrInsertFunction(missed_target_name, builder.getVoidTy(), builder.getPtrTy());
  llvm::CallInst* reporting = builder.CreateCall(report, call.getCalledOperand());
  reporting->setDoesNotThrow();
  reporting->setOnlyAccessesInaccessibleMemory();
  reporting->addFnAttr(llvm::Attribute::Cold);
  call.addFnAttr(llvm::Attribute::Cold);
  return true;
}

}  // namespace

void call_likely_targets(Job& job) {
  for (int depth = 0; depth < max_depth; ++depth) {
    const std::vector<llvm::CallBase*> calls = find_open_calls(job.module);
    if (calls.size() > max_calls) return;
    if (llvm::count_if(calls, [&](llvm::CallBase* call) { return promote(job, *call); }) == 0) return;
    simplify_module(job);
  }
}

}  // namespace ferry::compiler::cpu
