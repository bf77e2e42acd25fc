#include "compiler/ir/normalise.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/gpu/legalise/mathematics.hpp"
#include "compiler/ir/fusion.hpp"
#include "compiler/library/calls.hpp"
#include "interface/callee.hpp"

namespace ferry::compiler {
namespace {

constexpr const char* no_speculation = "ferry.no_speculation";
constexpr llvm::StringLiteral purified_mark = "ferry.purified";
constexpr llvm::StringLiteral watched_mark = "ferry.watched";

/// Otherwise shared_ptr counts without atomics, and the lanes of even one thread lose counts. It must come
/// before the specialiser, which would ask the host.
void assume_several_threads(llvm::Module& module) {
  llvm::GlobalVariable* flag = module.getNamedGlobal("__libc_single_threaded");
  if (flag == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(flag->users())) {
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user)) {
      load->replaceAllUsesWith(llvm::Constant::getNullValue(load->getType()));
      load->eraseFromParent();
    }
  }
}

std::vector<llvm::CallInst*> calls_of(llvm::Function& function) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::User* user : llvm::to_vector(function.users())) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call == nullptr || call->getCalledFunction() != &function) continue;
    auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(call);
    calls.push_back(invoke != nullptr ? llvm::changeToCall(invoke) : llvm::cast<llvm::CallInst>(call));
  }
  return calls;
}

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
  llvm::StringRef name = function.getName();
  if (function.getReturnType()->isFloatTy()) name.consume_back("f");
  llvm::LibFunc known{};
  return library.getLibFunc(function, known) ||
         llvm::is_contained({"erfc", "lgamma", "j0", "j1", "jn", "y0", "y1", "yn", "lround", "lrint"}, name);
}

/// NVPTX inlines functions eleven times as large as x86 does, which is too much for one with many calls.
void restrain_inlining(llvm::Module& module) {
  constexpr unsigned many_calls = 64;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && function.hasNUsesOrMore(many_calls))
      function.addFnAttr("function-inline-threshold", "225");
  }
}

/// LLVM takes these for cheap. A root of a negative number is very slow, and that is what a branch avoids.
void keep_mathematics_behind_branches(llvm::Module& module) {
  for (llvm::Function& function : module) {
    const auto* call = function.use_empty() ? nullptr : llvm::dyn_cast<llvm::CallInst>(function.user_back());
    if (function.isIntrinsic() && call != nullptr &&
        (function.getIntrinsicID() == llvm::Intrinsic::sqrt || needs_libdevice(*call))) {
      function.removeFnAttr(llvm::Attribute::Speculatable);
    }
  }
}

void purify(llvm::Function& function, const llvm::TargetLibraryInfo& library) {
  function.getParent()->getOrInsertNamedMetadata(purified_mark);
  function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  for (llvm::CallInst* call : calls_of(function)) {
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
  if (module.getTargetTriple().isNVPTX()) return false;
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

void normalise(llvm::Function& function, llvm::StringRef source_name) {
  using llvm::Attribute;
  settle_fusion(function);
  if (function.hasOptNone()) function.removeFnAttr(Attribute::NoInline);
  for (const auto kind :
       {Attribute::OptimizeNone, Attribute::OptimizeForSize, Attribute::MinSize, Attribute::StackProtect,
        Attribute::StackProtectStrong, Attribute::StackProtectReq}) {
    function.removeFnAttr(kind);
  }
  for (const char* name : {"target-cpu", "target-features", "tune-cpu", "frame-pointer", "probe-stack",
                           "no-builtins", "instrument-function-entry", "instrument-function-entry-inlined",
                           "instrument-function-exit", "patchable-function-entry"}) {
    function.removeFnAttr(name);
  }
  function.setSection("");
  llvm::DISubprogram* lines = function.getSubprogram();
  if (lines != nullptr && lines->isDistinct() && lines->getLinkageName().empty() &&
      source_name.starts_with("_Z")) {
    lines->replaceLinkageName(llvm::MDString::get(function.getContext(), source_name));
  }
}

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

void forbid_speculation(llvm::Module& module) { module.getOrInsertNamedMetadata(no_speculation); }

void assume_kernel(llvm::Module& module) {
  if (module.getTargetTriple().isNVPTX()) restrain_inlining(module);
  assume_several_threads(module);
  if (module.getNamedMetadata(no_speculation) != nullptr) {
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) function.addFnAttr(llvm::Attribute::SanitizeThread);
    }
  }
  if (llvm::Function* inside = module.getFunction("ferry_inside_item")) {
    for (llvm::CallInst* call : calls_of(*inside)) {
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
      call->eraseFromParent();
    }
  }
  if (llvm::Function* fetch = module.getFunction("ferry_array_data");
      fetch && !fetch->use_empty() && module.getNamedMetadata(abi::callee_mark) == nullptr) {
    for (llvm::User* user : llvm::to_vector(fetch->users())) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(user)) call = llvm::changeToCall(invoke);
      if (call == nullptr) continue;
      call->replaceAllUsesWith(call->getArgOperand(0));
      call->eraseFromParent();
    }
  }
  if (watches_mathematics(module)) {
    if (module.getNamedMetadata(purified_mark) != nullptr) mark_mathematics_as_watched(module);
    return;
  }
  const llvm::TargetLibraryInfoImpl host(llvm::Triple("x86_64-pc-linux-gnu"));
  const llvm::TargetLibraryInfo library(host);
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!function.isIntrinsic() && is_pure_but_for_errno(function, library)) purify(function, library);
  }
  if (module.getTargetTriple().isNVPTX()) keep_mathematics_behind_branches(module);
}

}  // namespace ferry::compiler
