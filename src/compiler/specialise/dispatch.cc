#include "compiler/specialise/dispatch.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>

#include "compiler/ir/call_graph.hpp"

namespace ferry::compiler {
namespace {

/// Past this many pairs of a call and a target, guessing costs more than missing.
constexpr std::size_t max_guessed_pairs = 4096;

std::vector<llvm::CallBase*> indirect_calls(llvm::Module& module) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && !call->isInlineAsm() && !llvm::isa<llvm::Function>(call->getCalledOperand())) {
        calls.push_back(call);
      }
    }
  }
  return calls;
}

/// By name, because importing a body replaces its declaration.
using Names = std::set<std::string>;

Names declare_all(Job& job, const std::vector<abi::SymbolId>& symbols) {
  Names names;
  for (const abi::SymbolId& symbol : symbols) {
    if (const llvm::Function* function = job.importer.declare_function(symbol))
      names.emplace(function->getName());
  }
  return names;
}

/// Such a call mostly ends an object's life, as where the last shared_ptr goes. Few items get there, and its
/// targets would bring in the heap and make every function that holds a shared_ptr recursive.
bool is_like_destructor(const llvm::FunctionType& type) {
  return type.getReturnType()->isVoidTy() && type.getNumParams() == 1 && type.getParamType(0)->isPointerTy();
}

Names guess_targets(Job& job, const std::vector<llvm::CallBase*>& calls, const Names& reached) {
  const bool reached_destructor = llvm::any_of(reached, [&](const std::string& name) {
    const llvm::Function* target = job.module.getFunction(name);
    return target != nullptr && is_like_destructor(*target->getFunctionType());
  });
  // Ahead of time, and for `ferry check`, there is no later compilation.
  const bool may_not_recompile =
      job.request.instructions != abi::InstructionSet::this_cpu || job.kernel.hints.targets.empty();
  llvm::DenseMap<const llvm::FunctionType*, std::size_t> calls_of_type;
  for (const llvm::CallBase* call : calls) {
    if (reached_destructor || may_not_recompile || !is_like_destructor(*call->getFunctionType()))
      ++calls_of_type[call->getFunctionType()];
  }
  Names names;
  std::size_t pairs = 0;
  for (llvm::Function* function :
       llvm::SetVector<llvm::Function*>(llvm::from_range, job.importer.declare_address_taken())) {
    const std::size_t matches = calls_of_type.lookup(function->getFunctionType());
    pairs += matches;
    if (matches != 0 && pairs <= max_guessed_pairs) {
      names.emplace(function->getName());
    } else if (function->isDeclaration() && function->use_empty()) {
      function->eraseFromParent();
    }
  }
  return names;
}

}  // namespace

void dispatch_indirect_calls(Job& job, llvm::function_ref<void(llvm::CallBase&)> on_miss) {
  if (indirect_calls(job.module).empty()) return;
  const abi::Hints& hints = job.kernel.hints;
  Names hinted = declare_all(job, hints.targets);
  const Names casted = declare_all(job, hints.casted_targets);
  job.importer.complete();
  // A guessed target may call through pointers of other types.
  for (std::size_t known = -1; hints.guess_targets && known != hinted.size();) {
    known = hinted.size();
    hinted.merge(guess_targets(job, indirect_calls(job.module), hinted));
    job.importer.complete();
  }

  const std::vector<llvm::CallBase*> calls = indirect_calls(job.module);
  std::vector<llvm::Function*> targets;
  for (llvm::Function& function : job.module) {
    function.removeDeadConstantUsers();
    const bool personality = llvm::any_of(function.users(), llvm::IsaPred<llvm::Function>);
    const bool is_taken = function.hasAddressTaken() && may_be_called_through_pointer(function);
    if (hinted.contains(function.getName().str()) || (is_taken && !personality)) {
      targets.push_back(&function);
    }
  }
  // Last first, since a stop erases what follows it in its block.
  for (llvm::CallBase* call : llvm::reverse(calls)) {
    call->setAttributes(call->getAttributes().removeFnAttributes(call->getContext()));
    for (llvm::Function* target : targets) {
      if (target->getFunctionType() == call->getFunctionType() || casted.contains(target->getName().str())) {
        llvm::versionCallSite(*call, target, nullptr).setCalledOperand(target);
      }
    }
    on_miss(*call);
  }
}

}  // namespace ferry::compiler
