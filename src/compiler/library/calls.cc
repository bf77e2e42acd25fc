#include "compiler/library/calls.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/library/libm.hpp"
#include "compiler/library/pinned_math.hpp"

namespace ferry::compiler {
namespace {

constexpr llvm::StringLiteral allocations[] = {"malloc", "calloc", "_Znwm", "_Znam"};
constexpr llvm::StringLiteral deallocations[] = {"free", "_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm"};
constexpr llvm::StringLiteral reports[] = {
    "printf",
    "fprintf",
    "puts",
    "fputs",
    "fwrite",
    "perror",
    "__printf_chk",
    "__fprintf_chk",
    "_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l"};

}  // namespace

llvm::StringRef library_callee(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->isDeclaration() ? name_before_pinning(callee->getName()) : "";
}

std::string describe_callee(const llvm::CallBase& call) {
  if (call.isInlineAsm()) return "assembly code";
  const auto* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand());
  if (callee == nullptr) return "a function through a pointer";
  llvm::StringRef name = name_before_pinning(callee->getName());
  name.consume_front("llvm.");
  return llvm::demangle(name.split('.').first);
}

bool is_arithmetic(const llvm::CallBase& call) {
  const llvm::StringRef name = library_callee(call);
  if (llvm::any_of(call.args(),
                   [](const llvm::Use& argument) { return argument->getType()->isPointerTy(); })) {
    return false;
  }
  return has_math_trait(name, MathFunction::only_sets_errno);
}

std::vector<llvm::CallInst*> make_plain_calls(llvm::Function& function) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::User* user : llvm::to_vector(function.users())) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call == nullptr || call->getCalledFunction() != &function) continue;
    auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(call);
    calls.push_back(invoke != nullptr ? llvm::changeToCall(invoke) : llvm::cast<llvm::CallInst>(call));
  }
  return calls;
}

bool is_allocation(const llvm::Value& value) {
  return llvm::is_contained(allocations, library_callee(value));
}

bool is_deallocation(const llvm::Value& value) {
  return llvm::is_contained(deallocations, library_callee(value));
}

bool is_static_guard(const llvm::Value& value) { return library_callee(value) == "__cxa_guard_acquire"; }

bool is_errno_address(const llvm::Value& value) { return library_callee(value) == "__errno_location"; }

bool is_report(const llvm::CallBase& call) {
  return (call.hasFnAttr(llvm::Attribute::Cold) && !call.doesNotReturn()) ||
         llvm::is_contained(reports, library_callee(call));
}

bool is_hint(const llvm::Value& value) {
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&value);
  return intrinsic != nullptr && intrinsic->use_empty() &&
         (intrinsic->isAssumeLikeIntrinsic() || intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch);
}

}  // namespace ferry::compiler
