#include "compiler/gpu/mirror/hot_checks.hpp"

#include <map>

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace ferry::compiler {

void inline_hot_checks(llvm::Module& module) {
  std::multimap<unsigned, llvm::CallInst*, std::greater<>> by_depth;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    const llvm::LoopInfo loops((llvm::DominatorTree(function)));
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      const unsigned depth = call != nullptr ? loops.getLoopDepth(call->getParent()) : 0;
      if (depth != 0 && call->isNoInline() &&
          call->getCalledOperand()->getName().starts_with("ferry_device_"))
        by_depth.emplace(depth, call);
    }
  }
  unsigned room = max_inline_checks;
  for (const auto& [depth, call] : by_depth) {
    if (room-- == 0) break;
    call->removeFnAttr(llvm::Attribute::NoInline);
    call->addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

}  // namespace ferry::compiler
