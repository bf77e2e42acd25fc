#include "compiler/cpu/prepare/absent_instructions.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ferry::compiler::cpu {
namespace {

/// The extension follows "llvm.x86." in an intrinsic's name.
bool is_absent(llvm::StringRef name) {
  if (!name.consume_front("llvm.x86.")) return false;
  const llvm::StringRef extension = name.split('.').first;
  if (!extension.starts_with("avx") && extension != "fma") return false;
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  const auto found = features.find(extension == "avx512" ? "avx512f" : extension);
  return found != features.end() && !found->second;
}

}  // namespace

void trap_at_absent_instructions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!is_absent(function.getName())) continue;
    while (!function.use_empty()) {
      auto* call = llvm::cast<llvm::Instruction>(function.user_back());
      llvm::IRBuilder<>(call).CreateIntrinsic(llvm::Intrinsic::trap, {});
      llvm::changeToUnreachable(call);
    }
  }
}

}  // namespace ferry::compiler::cpu
