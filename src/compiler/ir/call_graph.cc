#include "compiler/ir/call_graph.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/Constants.h>

#include "interface/clang_frontend.hpp"

namespace ferry::compiler {
namespace {

bool registers_exit_handler(const llvm::CallBase& call) {
  return llvm::is_contained({"atexit", "at_quick_exit", "__cxa_atexit", "__cxa_thread_atexit"},
                            call.getCalledOperand()->getName());
}

bool is_taken_by_code(const llvm::Use& use) {
  const llvm::User* user = use.getUser();
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user))
    return !call->isCallee(&use) && !(use.getOperandNo() == 0 && registers_exit_handler(*call));
  if (llvm::isa<llvm::Function, llvm::BlockAddress>(user)) return false;
  if (const auto* holder = llvm::dyn_cast<llvm::GlobalVariable>(user)) {
    return holder->getName() != abi::exports_name && !holder->getName().starts_with("llvm.");
  }
  return !llvm::isa<llvm::Constant>(user) || llvm::any_of(user->uses(), is_taken_by_code);
}

}  // namespace

bool may_be_called_through_pointer(const llvm::Function& function) {
  return llvm::any_of(function.uses(), is_taken_by_code);
}

llvm::SmallPtrSet<const llvm::Function*, 8> recursive_functions(llvm::Module& module) {
  llvm::CallGraph graph(module);
  llvm::SmallPtrSet<const llvm::Function*, 8> recursive;
  for (auto component = llvm::scc_begin(&graph); !component.isAtEnd(); ++component) {
    if (!component.hasCycle()) continue;
    for (const llvm::CallGraphNode* node : *component) recursive.insert(node->getFunction());
  }
  return recursive;
}

}  // namespace ferry::compiler
