#include "compiler/gpu/legalise/x86/mismatched_calls.hpp"

#include "compiler/gpu/legalise/x86/argument_classes.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/library/gpu_mathematics.hpp"

namespace ferry::compiler {
namespace {

bool share_register(const llvm::Type* one, const llvm::Type* other) {
  if (one == other) return true;
  if (one->isVoidTy() || other->isVoidTy()) return false;
  return classify(one, false) == classify(other, false) && classify(one, false) != ArgumentClass::memory;
}

/// Reads the register that holds `value` as another type.
llvm::Value* reinterpret(llvm::IRBuilder<>& builder, llvm::Value* value, llvm::Type* type, bool is_signed) {
  if (value->getType() == type) return value;
  const llvm::DataLayout& layout = builder.GetInsertBlock()->getDataLayout();
  const auto bits_of = [&](llvm::Type* held) { return builder.getIntNTy(layout.getTypeSizeInBits(held)); };
  llvm::Value* bits = builder.CreateBitOrPointerCast(value, bits_of(value->getType()));
  return builder.CreateBitOrPointerCast(builder.CreateIntCast(bits, bits_of(type), is_signed), type);
}

void adapt(llvm::CallBase& call, llvm::Function& callee) {
  if (!call.use_empty() && !share_register(call.getType(), callee.getReturnType())) return;

  llvm::IRBuilder<> builder(&call);
  llvm::SmallVector<unsigned> unused = llvm::to_vector(llvm::seq(call.arg_size()));
  llvm::SmallVector<llvm::Value*> arguments;
  llvm::SmallVector<llvm::AttributeSet> attributes;
  for (const llvm::Argument& parameter : callee.args()) {
    const auto* match = llvm::find_if(unused, [&](unsigned index) {
      return call.isByValArgument(index) == parameter.hasByValAttr() &&
             share_register(call.getArgOperand(index)->getType(), parameter.getType());
    });
    if (match == unused.end()) {
      if (parameter.hasByValAttr()) return;
      arguments.push_back(llvm::Constant::getNullValue(parameter.getType()));
    } else {
      arguments.push_back(reinterpret(builder, call.getArgOperand(*match), parameter.getType(),
                                      call.paramHasAttr(*match, llvm::Attribute::SExt)));
      unused.erase(match);
    }
    attributes.push_back(callee.getAttributes().getParamAttrs(parameter.getArgNo()));
  }
  if (callee.isVarArg()) {
    for (const unsigned index : unused) {
      arguments.push_back(call.getArgOperand(index));
      attributes.push_back(call.getParamAttributes(index));
    }
  }

  llvm::CallBase* adapted = nullptr;
  if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call)) {
    llvm::BasicBlock* after = llvm::BasicBlock::Create(call.getContext(), "", call.getFunction());
    invoke->getNormalDest()->replacePhiUsesWith(call.getParent(), after);
    adapted = builder.CreateInvoke(&callee, after, invoke->getUnwindDest(), arguments);
    builder.SetInsertPoint(llvm::BranchInst::Create(invoke->getNormalDest(), after));
  } else {
    adapted = builder.CreateCall(&callee, arguments);
  }
  adapted->setCallingConv(callee.getCallingConv());
  adapted->setAttributes(llvm::AttributeList::get(call.getContext(), {}, {}, attributes));
  const bool is_signed = callee.hasRetAttribute(llvm::Attribute::SExt);
  replace(call, call.use_empty() ? nullptr : reinterpret(builder, adapted, call.getType(), is_signed));
}

}  // namespace

void adapt_mismatched_calls(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!function.isDeclaration()) continue;
    llvm::FunctionType* prototype = mathematics_prototype(function.getName(), module.getContext());
    if (prototype != nullptr && prototype != function.getFunctionType()) {
      change_type(function, prototype).setAttributes({});
    }
  }
  for (llvm::CallBase* call : instructions_of<llvm::CallBase>(module)) {
    auto* callee = llvm::dyn_cast<llvm::Function>(call->getCalledOperand());
    if (callee != nullptr && callee->getFunctionType() != call->getFunctionType()) adapt(*call, *callee);
  }
}

}  // namespace ferry::compiler
