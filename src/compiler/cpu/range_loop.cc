#include "compiler/cpu/range_loop.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ferry::compiler::cpu {
namespace {

/// How far into `arguments` its function reads at fixed offsets.
std::uint64_t bytes_read(const llvm::Argument& arguments) {
  const llvm::DataLayout& layout = arguments.getParent()->getDataLayout();
  std::uint64_t bytes = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(arguments.getParent())) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    llvm::APInt offset(64, 0);
    if (load != nullptr &&
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true) == &arguments) {
      bytes =
          std::max(bytes, offset.getZExtValue() + layout.getTypeStoreSize(load->getType()).getFixedValue());
    }
  }
  return bytes;
}

class RangeLoop : public llvm::IRBuilder<> {
 public:
  explicit RangeLoop(llvm::Function& callee) : llvm::IRBuilder<>(callee.getContext()) {
    auto* type = llvm::FunctionType::get(getVoidTy(), {getInt64Ty(), getInt64Ty(), getPtrTy()}, false);
    function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "ferry_kernel_loop",
                                      callee.getParent());
    // These let LLVM load the arguments once, even those that only some items use.
    function->addParamAttr(2, llvm::Attribute::NoAlias);
    function->addParamAttr(2, llvm::Attribute::getWithAlignment(Context, llvm::Align(8)));
    function->addDereferenceableParamAttr(2, bytes_read(*callee.getArg(1)));
    function->setUWTableKind(llvm::UWTableKind::Async);
    // A group's frame can be larger than the guard below a thread's stack.
    function->addFnAttr("probe-stack", "inline-asm");
    SetInsertPoint(llvm::BasicBlock::Create(Context, "entry", function));
  }

  llvm::Value* begin() const { return function->getArg(0); }
  llvm::Value* end() const { return function->getArg(1); }
  llvm::Value* arguments() const { return function->getArg(2); }

  void count(llvm::Value* from, llvm::Value* to, unsigned step, llvm::function_ref<void(llvm::Value*)> turn) {
    llvm::BasicBlock* before = GetInsertBlock();
    auto* loop = llvm::BasicBlock::Create(Context, "items", function);
    auto* done = llvm::BasicBlock::Create(Context, "done", function);
    CreateCondBr(CreateICmpSLT(from, to), loop, done);
    SetInsertPoint(loop);
    llvm::PHINode* index = CreatePHI(getInt64Ty(), 2, "index");
    turn(index);
    llvm::Value* next = CreateNSWAdd(index, getInt64(step));
    index->addIncoming(from, before);
    index->addIncoming(next, loop);
    CreateCondBr(CreateICmpSLT(next, to), loop, done);
    SetInsertPoint(done);
  }

  llvm::Function* function;
};

}  // namespace

llvm::Function& build_scalar_loop(llvm::Function& item) {
  RangeLoop loop(item);
  loop.count(loop.begin(), loop.end(), 1, [&](llvm::Value* index) {
    loop.CreateCall(&item, {index, loop.arguments()})->setCallingConv(item.getCallingConv());
  });
  loop.CreateRetVoid();
  return *loop.function;
}

llvm::Function& build_vector_loop(llvm::Function& group, unsigned lanes, bool has_unmasked_copy) {
  RangeLoop loop(group);
  llvm::SmallVector<llvm::CallInst*> calls;
  llvm::Value* first_masked = loop.begin();
  if (has_unmasked_copy) {
    llvm::Value* items = loop.CreateSub(
        loop.CreateBinaryIntrinsic(llvm::Intrinsic::smax, loop.begin(), loop.end()), loop.begin());
    first_masked = loop.CreateAdd(loop.begin(), loop.CreateAnd(items, ~std::uint64_t{lanes - 1}));
    loop.count(loop.begin(), first_masked, lanes, [&](llvm::Value* index) {
      calls.push_back(loop.CreateCall(
          &group, {index, loop.arguments(), llvm::Constant::getAllOnesValue(group.getArg(2)->getType())}));
    });
  }
  loop.count(first_masked, loop.end(), lanes, [&](llvm::Value* index) {
    llvm::Value* items = loop.CreateBinaryIntrinsic(llvm::Intrinsic::smin, loop.CreateSub(loop.end(), index),
                                                    loop.getInt64(lanes));
    llvm::Value* limit = loop.CreateVectorSplat(lanes, loop.CreateTrunc(items, loop.getInt32Ty()));
    llvm::Value* mask = loop.CreateICmpSLT(loop.CreateStepVector(limit->getType()), limit);
    calls.push_back(loop.CreateCall(&group, {index, loop.arguments(), mask}));
  });
  loop.CreateRetVoid();

  for (llvm::CallInst* call : calls) {
    llvm::InlineFunctionInfo info;
    llvm::InlineFunction(*call, info);
  }
  return *loop.function;
}

}  // namespace ferry::compiler::cpu
