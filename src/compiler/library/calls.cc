#include "compiler/library/calls.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/normalise.hpp"
#include "compiler/library/pinned_math.hpp"

namespace ferry::compiler {
namespace {

// Each stands for its float and long double forms too.
constexpr llvm::StringLiteral arithmetic[] = {
    "__divdc3", "__divsc3", "__divxc3", "__muldc3", "__mulsc3", "__mulxc3",  "acos",    "acosh",     "asin",
    "asinh",    "atan",     "atan2",    "atanh",    "cabs",     "cacos",     "cacosh",  "carg",      "casin",
    "casinh",   "catan",    "catanh",   "cbrt",     "ccos",     "ccosh",     "cexp",    "clog",      "cos",
    "cosh",     "cpow",     "csin",     "csinh",    "csqrt",    "ctan",      "ctanh",   "erf",       "erfc",
    "exp",      "exp10",    "exp2",     "expm1",    "fdim",     "fma",       "fmod",    "hypot",     "ilogb",
    "j0",       "j1",       "jn",       "ldexp",    "lgamma",   "llrint",    "llround", "log",       "log10",
    "log1p",    "log2",     "logb",     "lrint",    "lround",   "nextafter", "pow",     "remainder", "scalbn",
    "sin",      "sinh",     "sqrt",     "tan",      "tanh",     "tgamma",    "y0",      "y1",        "yn"};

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
  return llvm::is_contained(arithmetic, name) ||
         ((name.ends_with("f") || name.ends_with("l")) && llvm::is_contained(arithmetic, name.drop_back()));
}

void mark_arithmetic_as_pure(llvm::Module& module) {
  if (watches_mathematics(module)) return;
  for (llvm::Function& function : module) {
    for (llvm::User* user : function.users()) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (call == nullptr || !is_arithmetic(*call)) continue;
      call->setDoesNotAccessMemory();
      call->addFnAttr(llvm::Attribute::WillReturn);
    }
  }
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
