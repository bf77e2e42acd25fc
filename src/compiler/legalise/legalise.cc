#include "compiler/legalise/legalise.hpp"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/legalise/mathematics.hpp"

namespace ferry::compiler {

void legalise(llvm::Function& item, const std::function<void()>& /*link_support*/) {
  for (llvm::Function& function : *item.getParent()) {
    if (function.isDeclaration()) continue;
    for (llvm::BasicBlock& block : function) {
      if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator())) llvm::changeToCall(invoke);
    }
    llvm::removeUnreachableBlocks(function);
    function.setPersonalityFn(nullptr);
  }
  expose_mathematics(*item.getParent());
}

void legalise_optimised(llvm::Module& /*module*/, const std::function<void()>& link_support) {
  link_support();
}

}  // namespace ferry::compiler
