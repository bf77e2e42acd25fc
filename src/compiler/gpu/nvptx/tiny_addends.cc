#include "compiler/gpu/nvptx/tiny_addends.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

/// A sum with a larger addend rounds any subnormal number away, and cannot cancel to one.
constexpr double least_safe_addend = 0x1p-100;

void split_off_tiny_case(llvm::AtomicRMWInst& addition) {
  llvm::IRBuilder<> builder(&addition);
  llvm::Value* addend = addition.getValOperand();
  llvm::Type* type = addend->getType();
  llvm::Instruction* tiny_end = nullptr;
  llvm::Instruction* usual_end = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(
      builder.CreateFCmpOLT(builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, addend),
                            llvm::ConstantFP::get(type, least_safe_addend)),
      &addition, &tiny_end, &usual_end);
  llvm::BasicBlock* after = addition.getParent();
  addition.moveBefore(usual_end->getIterator());

  llvm::BasicBlock* look = tiny_end->getParent();
  llvm::BasicBlock* swap = look->splitBasicBlock(tiny_end);
  for (llvm::BasicBlock* block : {look, swap}) block->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(look);
  llvm::LoadInst* bits =
      builder.CreateAlignedLoad(builder.getInt32Ty(), addition.getPointerOperand(), addition.getAlign());
  bits->setAtomic(addition.getOrdering(), addition.getSyncScopeID());
  llvm::Value* old = builder.CreateBitCast(bits, type);
  llvm::Value* sum = builder.CreateBitCast(builder.CreateFAdd(old, addend), bits->getType());
  builder.CreateCondBr(builder.CreateICmpEQ(sum, bits), after, swap);
  builder.SetInsertPoint(swap);
  llvm::Value* swapped =
      builder.CreateAtomicCmpXchg(addition.getPointerOperand(), bits, sum, addition.getAlign(),
                                  addition.getOrdering(), addition.getOrdering(), addition.getSyncScopeID());
  builder.CreateCondBr(builder.CreateExtractValue(swapped, 1), after, look);

  if (addition.use_empty()) return;
  llvm::PHINode* result = llvm::PHINode::Create(type, 3, "", after->begin());
  addition.replaceAllUsesWith(result);
  result->addIncoming(&addition, addition.getParent());
  for (llvm::BasicBlock* block : {look, swap}) result->addIncoming(old, block);
}

}  // namespace

void add_tiny_floats_exactly(llvm::Module& module) {
  for (llvm::AtomicRMWInst* update : instructions_of<llvm::AtomicRMWInst>(module)) {
    if (update->getOperation() == llvm::AtomicRMWInst::FAdd && update->getType()->isFloatTy())
      split_off_tiny_case(*update);
  }
}

}  // namespace ferry::compiler
