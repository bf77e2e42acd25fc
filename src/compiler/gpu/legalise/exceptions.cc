#include "compiler/gpu/legalise/exceptions.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

/// Every throw in support/library ends in this function, which has no body.
constexpr llvm::StringRef unwind_name = "ferry_unwind";

/// Promises that hold only when a function returns normally, or that the thread's state would break.
template <class FunctionOrCall>
void allow_early_return(FunctionOrCall& target) {
  using llvm::Attribute;
  llvm::LLVMContext& context = target.getContext();
  llvm::AttributeList attributes =
      target.getAttributes().removeAttributesAtIndex(context, llvm::AttributeList::ReturnIndex);
  for (const auto kind : {Attribute::NoReturn, Attribute::Memory, Attribute::Speculatable}) {
    attributes = attributes.removeFnAttribute(context, kind);
  }
  for (unsigned index = 0; index < target.arg_size(); ++index) {
    for (const auto kind : {Attribute::Returned, Attribute::Initializes}) {
      attributes = attributes.removeParamAttribute(context, index, kind);
    }
  }
  target.setAttributes(attributes);
}

/// Whether the function can go on to return after this call throws. Clean-ups, handlers that throw again and
/// calls of std::terminate cannot.
bool recovers(const llvm::CallBase& call) {
  const auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call);
  return invoke != nullptr &&
         llvm::any_of(llvm::depth_first(invoke->getUnwindDest()), [](const llvm::BasicBlock* block) {
           return llvm::isa<llvm::ReturnInst>(block->getTerminator());
         });
}

class Lowering {
 public:
  explicit Lowering(llvm::Module& module) : module_(module), unwind_(module.getFunction(unwind_name)) {
    find_throwers();
    find_guarded();
  }

  void run() {
    for (llvm::Function& function : module_) {
      if (!function.isDeclaration()) lower(function);
    }
    for (llvm::Function* function : guarded_) allow_early_return(*function);
  }

 private:
  void find_throwers() {
    if (unwind_ != nullptr) throwers_.insert(unwind_);
    for (std::size_t next = 0; next < throwers_.size(); ++next) {
      for (llvm::CallBase* call : calls_of(*throwers_[next])) {
        // C code is marked nounwind, yet on x86-64 exceptions pass through it.
        llvm::Function* caller = call->getFunction();
        if (llvm::isa<llvm::CallInst>(call) || !caller->doesNotThrow()) throwers_.insert(caller);
      }
    }
  }

  void find_guarded() {
    for (llvm::Function* thrower : throwers_) {
      for (llvm::CallBase* call : calls_of(*thrower)) {
        if (!recovers(*call)) continue;
        recovering_.insert(call);
        guarded_.insert(thrower);
      }
    }
    for (std::size_t next = 0; next < guarded_.size(); ++next) {
      for (llvm::CallBase* call : instructions_of<llvm::CallBase>(*guarded_[next])) {
        if (throwers_.contains(call->getCalledFunction())) guarded_.insert(call->getCalledFunction());
      }
    }
  }

  void lower(llvm::Function& function) {
    for (llvm::CallBase* call : instructions_of<llvm::CallBase>(function)) {
      llvm::Function* callee = call->getCalledFunction();
      if (call->getIntrinsicID() == llvm::Intrinsic::eh_typeid_for) {
        replace(*call, selector_of(call->getArgOperand(0)));
      } else if (guarded_.contains(callee) || (callee != nullptr && callee == unwind_)) {
        test_after(*call);
      } else if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(call)) {
        llvm::changeToCall(invoke);
      }
    }
    llvm::EliminateUnreachableBlocks(function);
    for (llvm::ResumeInst* resume : instructions_of<llvm::ResumeInst>(function)) {
      llvm::IRBuilder<> builder(resume);
      if (guarded_.contains(&function))
        set_thrown(builder, builder.CreateExtractValue(resume->getValue(), 0));
      builder.CreateBr(add_exit(*resume));
      resume->eraseFromParent();
    }
    for (llvm::LandingPadInst* pad : instructions_of<llvm::LandingPadInst>(function)) lower(*pad);
    function.setPersonalityFn(nullptr);
  }

  /// A block that passes the pending exception to the caller, or raises if no caller would catch it.
  llvm::BasicBlock* add_exit(llvm::Instruction& origin) {
    llvm::Function& function = *origin.getFunction();
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module_.getContext(), "unwind", &function));
    builder.SetCurrentDebugLocation(origin.getDebugLoc());
    if (!guarded_.contains(&function)) {
      call_raise(builder);
      builder.CreateUnreachable();
    } else if (function.getReturnType()->isVoidTy()) {
      builder.CreateRetVoid();
    } else {
      builder.CreateRet(llvm::Constant::getNullValue(function.getReturnType()));
    }
    return builder.GetInsertBlock();
  }

  void test_after(llvm::CallBase& original) {
    const bool can_be_caught = recovering_.contains(&original) || guarded_.contains(original.getFunction());
    const bool always_throws = original.doesNotReturn();
    llvm::BasicBlock* block = original.getParent();
    llvm::BasicBlock* handler = nullptr;
    llvm::CallBase* call = &original;
    if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(call); invoke == nullptr) {
      block->splitBasicBlock(call->getNextNode());
    } else if (!can_be_caught) {
      call = llvm::changeToCall(invoke);
    } else {
      handler = invoke->getUnwindDest();
      call = llvm::IRBuilder<>(invoke).Insert(llvm::createCallMatchingInvoke(invoke));
      call->setDebugLoc(invoke->getDebugLoc());
      llvm::IRBuilder<>(invoke).CreateBr(invoke->getNormalDest());
      replace(*invoke, call);
    }
    if (handler == nullptr) handler = add_exit(*call);
    allow_early_return(*call);

    llvm::Instruction* onward = block->getTerminator();
    llvm::IRBuilder<> builder(onward);
    builder.SetCurrentDebugLocation(call->getDebugLoc());
    if (call->getCalledFunction() == unwind_) {
      set_thrown(builder, call->getArgOperand(0));
      call->eraseFromParent();
    }
    if (always_throws) {
      onward->getSuccessor(0)->removePredecessor(block, /*KeepOneInputPHIs=*/true);
      builder.CreateBr(handler);
    } else {
      llvm::Value* thrown = call_by_name(builder, "ferry_thrown", builder.getPtrTy());
      builder.CreateCondBr(builder.CreateIsNotNull(thrown), handler, onward->getSuccessor(0));
    }
    onward->eraseFromParent();
  }

  void lower(llvm::LandingPadInst& pad) {
    llvm::IRBuilder<> builder(&pad);
    llvm::Constant* null = llvm::ConstantPointerNull::get(builder.getPtrTy());
    llvm::Value* thrown = call_by_name(builder, "ferry_thrown", builder.getPtrTy());
    set_thrown(builder, null);

    llvm::Value* selector = builder.getInt32(0);
    const auto try_clause = [&](llvm::Value* type, llvm::Value* if_caught) {
      selector = call_by_name(builder, "ferry_select_handler", builder.getInt32Ty(),
                              {thrown, selector, type, if_caught});
    };
    for (unsigned index = 0; index < pad.getNumClauses(); ++index) {
      llvm::Constant* clause = pad.getClause(index);
      if (pad.isCatch(index)) {
        try_clause(clause, selector_of(clause));
        continue;
      }
      // A dynamic exception specification gives a negative selector for a type that it does not list.
      llvm::Value* listed = builder.getInt32(-2);
      for (llvm::Value* type : clause->operand_values()) try_clause(type, listed);
      try_clause(null, builder.getInt32(-1));
      selector = builder.CreateSelect(builder.CreateICmpEQ(selector, listed), builder.getInt32(0), selector);
    }
    llvm::Value* pair = builder.CreateInsertValue(llvm::PoisonValue::get(pad.getType()), thrown, 0);
    replace(pad, builder.CreateInsertValue(pair, selector, 1));
  }

  static void set_thrown(llvm::IRBuilder<>& builder, llvm::Value* exception) {
    call_by_name(builder, "ferry_set_thrown", builder.getVoidTy(), {exception});
  }

  llvm::Constant* selector_of(const llvm::Value* type) {
    const unsigned number = selectors_.try_emplace(type, selectors_.size() + 1).first->second;
    return llvm::ConstantInt::get(llvm::Type::getInt32Ty(module_.getContext()), number);
  }

  llvm::Module& module_;
  llvm::Function* unwind_;
  llvm::SetVector<llvm::Function*> throwers_;
  llvm::SetVector<llvm::Function*> guarded_;  // throwers that may run under a recovering call
  llvm::DenseSet<const llvm::CallBase*> recovering_;
  llvm::DenseMap<const llvm::Value*, unsigned> selectors_;
};

}  // namespace

bool recovers_from_exceptions(llvm::Module& module) {
  return llvm::any_of(instructions_of<llvm::InvokeInst>(module),
                      [](auto* invoke) { return recovers(*invoke); });
}

void lower_exceptions(llvm::Module& module) { Lowering(module).run(); }

}  // namespace ferry::compiler
