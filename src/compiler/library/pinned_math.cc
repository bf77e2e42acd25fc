#include "compiler/library/pinned_math.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/library/calls.hpp"
#include "compiler/library/exact_values.hpp"
#include "compiler/library/libm.hpp"

namespace ferry::compiler {
namespace {

constexpr llvm::StringLiteral pure_prefix = "ferry.pinned.";
constexpr llvm::StringLiteral errno_prefix = "ferry.pinned_errno.";
constexpr llvm::StringLiteral simplified_mark = "ferry.simplified";
constexpr llvm::StringLiteral held_mark = "ferry.held";

/// libmvec's sincos takes vectors of pointers, and is slower than two calls.
void split_sincos(llvm::Function& body) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(body))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr) continue;
    const bool returns_pair = call->getIntrinsicID() == llvm::Intrinsic::sincos;
    const llvm::StringRef name = library_callee(*call);
    if (!returns_pair && !((name == "sincos" || name == "sincosf") && call->arg_size() == 3 &&
                           call->getArgOperand(0)->getType()->isFloatingPointTy() && call->use_empty())) {
      continue;
    }
    llvm::IRBuilder<> builder(call);
    llvm::Value* angle = call->getArgOperand(0);
    if (!angle->getType()->isDoubleTy() && !angle->getType()->isFloatTy()) continue;
    llvm::Value* sine = builder.CreateUnaryIntrinsic(llvm::Intrinsic::sin, angle);
    llvm::Value* cosine = builder.CreateUnaryIntrinsic(llvm::Intrinsic::cos, angle);
    if (returns_pair) {
      llvm::Value* pair = builder.CreateInsertValue(llvm::PoisonValue::get(call->getType()), sine, 0);
      call->replaceAllUsesWith(builder.CreateInsertValue(pair, cosine, 1));
    } else {
      builder.CreateStore(sine, call->getArgOperand(1));
      builder.CreateStore(cosine, call->getArgOperand(2));
    }
    call->eraseFromParent();
  }
}

/// LLVM does this only where errno does not matter, which one kernel of a loop may know and another not.
void simplify_power(llvm::CallInst& call) {
  const auto* exponent = llvm::dyn_cast<llvm::ConstantFP>(call.getArgOperand(1));
  if (exponent == nullptr) return;
  llvm::IRBuilder<> builder(&call);
  llvm::Value* base = call.getArgOperand(0);
  if (exponent->isExactlyValue(2)) {
    call.replaceAllUsesWith(builder.CreateFMul(base, base));
  } else if (exponent->isExactlyValue(-1)) {
    call.replaceAllUsesWith(builder.CreateFDiv(llvm::ConstantFP::get(base->getType(), 1), base));
  } else if (exponent->isExactlyValue(0.5)) {
    llvm::Value* root = builder.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, base);
    llvm::Value* is_infinite = builder.createIsFPClass(base, llvm::fcNegInf);
    call.replaceAllUsesWith(
        builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, builder.CreateSelect(is_infinite, base, root)));
  }
}

void pin(llvm::CallInst& call) {
  const std::string name = libm_name(call);
  const bool is_pure = !call.mayWriteToMemory();
  if (!is_pure && name.starts_with("pow")) simplify_power(call);
  auto* pinned = llvm::cast<llvm::Function>(
      call.getModule()
          ->getOrInsertFunction((is_pure ? pure_prefix : errno_prefix).str() + name, call.getFunctionType())
          .getCallee());
  pinned->setDoesNotThrow();
  pinned->setWillReturn();
  if (is_pure) {
    pinned->setDoesNotAccessMemory();
    pinned->setSpeculatable();
  } else {
    pinned->setMemoryEffects(llvm::MemoryEffects::errnoMemOnly(llvm::ModRefInfo::Mod) |
                             llvm::MemoryEffects::inaccessibleMemOnly(llvm::ModRefInfo::Ref));
  }
  call.setAttributes({});
  call.setCalledFunction(pinned);
  keep_exact_values(call, name);
}

bool needs_pinning(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && has_vector_math(*call) && !is_pinned(*call);
}

/// Keeps what has just been imported out of its callers. Says whether there was any such call.
bool hold_calls_of_newcomers(llvm::Function& function) {
  bool found = false;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee == nullptr || callee->isDeclaration() || callee->hasFnAttribute(simplified_mark) ||
        call->isNoInline()) {
      continue;
    }
    call->setIsNoInline();
    call->addFnAttr(llvm::Attribute::get(call->getContext(), held_mark));
    found = true;
  }
  return found;
}

void release_calls(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr || !call->hasFnAttr(held_mark)) continue;
    call->removeFnAttr(llvm::Attribute::NoInline);
    call->removeFnAttr(held_mark);
  }
}

}  // namespace

llvm::StringRef name_before_pinning(llvm::StringRef name) {
  if (!name.consume_front(pure_prefix)) name.consume_front(errno_prefix);
  return name;
}

bool is_pinned(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && name_before_pinning(callee->getName()).size() != callee->getName().size();
}

void pin_mathematics(llvm::Function& function) {
  split_sincos(function);
  const auto calls = llvm::make_filter_range(llvm::instructions(function), needs_pinning);
  for (llvm::Instruction* call : llvm::to_vector(llvm::make_pointer_range(calls)))
    pin(*llvm::cast<llvm::CallInst>(call));
}

void simplify_and_pin(llvm::Module& module, llvm::function_ref<void()> simplify) {
  const bool has_mathematics = llvm::any_of(module, [](const llvm::Function& function) {
    return llvm::any_of(llvm::instructions(function), needs_pinning);
  });
  bool has_held = false;
  for (llvm::Function& function : module) {
    if (!function.hasFnAttribute(simplified_mark)) continue;
    pin_mathematics(function);  // a call through a pointer may have become one of libm
    if (has_mathematics) has_held |= hold_calls_of_newcomers(function);
  }
  simplify();
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    pin_mathematics(function);
    release_calls(function);
    function.addFnAttr(simplified_mark);
  }
  if (has_held) simplify();
}

}  // namespace ferry::compiler
