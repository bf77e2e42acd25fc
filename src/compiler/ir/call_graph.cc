#include "compiler/ir/call_graph.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>

namespace ferry::compiler {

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
