#include "compiler/library/purity.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/machine.hpp"
#include "compiler/library/calls.hpp"
#include "compiler/library/libm.hpp"

namespace ferry::compiler {
namespace {

constexpr llvm::StringLiteral purified_mark = "ferry.purified";
constexpr llvm::StringLiteral watched_mark = "ferry.watched";

/// A function of libm whose only side effect is errno.
bool is_pure_but_for_errno(const llvm::Function& function, const llvm::TargetLibraryInfo& library) {
  const auto is_number = [](const llvm::Type* type) {
    return type->isFloatingPointTy() || type->isIntegerTy();
  };
  const auto parameters = function.getFunctionType()->params();
  if (!function.isDeclaration() || function.isVarArg() || !is_number(function.getReturnType()) ||
      !llvm::all_of(parameters, is_number) ||
      !llvm::any_of(parameters, std::mem_fn(&llvm::Type::isFloatingPointTy))) {
    return false;
  }
  llvm::LibFunc known{};
  if (library.getLibFunc(function, known)) return true;
  llvm::StringRef name = function.getName();
  if (function.getReturnType()->isFloatTy()) name.consume_back("f");
  const MathFunction* listed = find_math_function(name);
  return listed != nullptr && name == llvm::StringRef(listed->name) &&
         listed->has(MathFunction::unknown_to_llvm);
}

void purify(llvm::Function& function, const llvm::TargetLibraryInfo& library) {
  function.getParent()->getOrInsertNamedMetadata(purified_mark);
  function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  for (llvm::CallInst* call : make_plain_calls(function)) {
    call->setDoesNotAccessMemory();
    call->removeFnAttr(llvm::Attribute::NoBuiltin);
    const llvm::Intrinsic::ID intrinsic = llvm::getIntrinsicForCallSite(*call, &library);
    if (intrinsic == llvm::Intrinsic::not_intrinsic) continue;
    llvm::IRBuilder<> builder(call);
    const llvm::SmallVector<llvm::Value*> arguments(call->args());
    call->replaceAllUsesWith(builder.CreateIntrinsic(call->getType(), intrinsic, arguments, call));
    call->eraseFromParent();
  }
}

/// A function of the program's that has no IR may do anything. A GPU never calls one.
bool calls_unseen_code(const llvm::Module& module) {
  if (module.getTargetTriple().isGPU()) return false;
  const llvm::TargetLibraryInfoImpl host(module.getTargetTriple());
  const llvm::TargetLibraryInfo library(host);
  return llvm::any_of(module, [&](const llvm::Function& function) {
    constexpr std::array system_prefixes{"llvm.", "ferry", "_ZN5ferry", "__", "_ZSt", "_ZNS", "_ZNKS"};
    const auto is_system = [&](const char* prefix) { return function.getName().starts_with(prefix); };
    const auto may_watch = [&](const llvm::User* user) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      return call != nullptr && call->getCalledOperand() == &function && !call->doesNotReturn() &&
             !call->onlyAccessesArgMemory() && !is_arithmetic(*call);
    };
    llvm::LibFunc known{};
    return function.isDeclaration() && llvm::none_of(system_prefixes, is_system) &&
           !library.getLibFunc(function, known) && llvm::any_of(function.users(), may_watch);
  });
}

}  // namespace

bool watches_mathematics(const llvm::Module& module) {
  constexpr std::array names{
      "__errno_location",    "perror",         "signgam",         "feclearexcept",
      "fedisableexcept",     "feenableexcept", "fegetenv",        "fegetexceptflag",
      "feholdexcept",        "fesetenv",       "fesetexceptflag", "fesetmode",
      "fesetround",          "fetestexcept",   "feupdateenv",     "llvm.x86.sse.ldmxcsr",
      "llvm.x86.sse.stmxcsr"};
  return module.getNamedMetadata(watched_mark) != nullptr ||
         llvm::any_of(names, [&](const char* name) { return module.getNamedValue(name) != nullptr; }) ||
         calls_unseen_code(module);
}

void mark_mathematics_as_watched(llvm::Module& module) { module.getOrInsertNamedMetadata(watched_mark); }

bool was_purified_wrongly(const llvm::Module& module) {
  return module.getNamedMetadata(purified_mark) != nullptr &&
         module.getNamedMetadata(watched_mark) != nullptr;
}

bool purify_mathematics(llvm::Module& module) {
  if (watches_mathematics(module)) {
    if (module.getNamedMetadata(purified_mark) != nullptr) mark_mathematics_as_watched(module);
    return false;
  }
  const llvm::TargetLibraryInfoImpl host{llvm::Triple(host_triple)};
  const llvm::TargetLibraryInfo library(host);
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!function.isIntrinsic() && is_pure_but_for_errno(function, library)) purify(function, library);
  }
  return true;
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

}  // namespace ferry::compiler
