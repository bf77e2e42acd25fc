#include "compiler/gpu/tune/sine_pairs.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {

void join_sine_pairs(llvm::Module& module) {
  using Angle = std::pair<const llvm::BasicBlock*, llvm::Value*>;
  llvm::DenseMap<Angle, llvm::IntrinsicInst*> cosines;
  std::vector<llvm::IntrinsicInst*> sines;
  for (llvm::IntrinsicInst* call : instructions_of<llvm::IntrinsicInst>(module)) {
    if (!call->getType()->isDoubleTy() && !call->getType()->isFloatTy()) continue;
    if (call->getIntrinsicID() == llvm::Intrinsic::sin) sines.push_back(call);
    if (call->getIntrinsicID() == llvm::Intrinsic::cos)
      cosines[{call->getParent(), call->getOperand(0)}] = call;
  }
  for (llvm::IntrinsicInst* sine : sines) {
    const Angle angle{sine->getParent(), sine->getOperand(0)};
    llvm::IntrinsicInst* cosine = cosines.lookup(angle);
    // An angle that an earlier pair has replaced is in the map under its old address.
    if (cosine == nullptr || cosine->getOperand(0) != angle.second) continue;
    cosines.erase(angle);
    llvm::IRBuilder<> builder(sine->comesBefore(cosine) ? sine : cosine);
    llvm::Value* both = builder.CreateIntrinsic(llvm::Intrinsic::sincos, {sine->getType()}, {angle.second});
    llvm::Value* first = builder.CreateExtractValue(both, 0);
    llvm::Value* second = builder.CreateExtractValue(both, 1);
    replace(*sine, first);
    replace(*cosine, second);
  }
}

}  // namespace ferry::compiler
