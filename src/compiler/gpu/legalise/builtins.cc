#include "compiler/gpu/legalise/builtins.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

void lower(llvm::CallInst& call) {
  llvm::IRBuilder<> builder(&call);
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::debugtrap:
    case llvm::Intrinsic::trap:
    case llvm::Intrinsic::ubsantrap: call_raise(builder); [[fallthrough]];
    case llvm::Intrinsic::prefetch: call.eraseFromParent(); break;
    case llvm::Intrinsic::get_rounding: replace(call, builder.getInt32(1)); break;  // to nearest
    default:
      // PTX has no tail calls. The optimiser still turns a function's own into a loop.
      if (call.isMustTailCall() && !call.getFunctionType()->isVarArg()) call.setTailCall();
  }
}

}  // namespace

void lower_builtins(llvm::Module& module) {
  for (llvm::CallInst* call : instructions_of<llvm::CallInst>(module)) lower(*call);
  // NVPTX has no fence as weak as atomic_signal_fence.
  for (llvm::FenceInst* fence : instructions_of<llvm::FenceInst>(module)) {
    fence->setSyncScopeID(llvm::SyncScope::System);
  }
}

}  // namespace ferry::compiler
