#include "compiler/item/assumptions.hpp"

#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/library/calls.hpp"
#include "compiler/library/gpu_mathematics.hpp"
#include "compiler/library/purity.hpp"
#include "interface/callee.hpp"

namespace ferry::compiler {
namespace {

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

void assume_inside_item(llvm::Module& module) {
  if (llvm::Function* inside = module.getFunction("ferry_inside_item")) {
    for (llvm::CallInst* call : make_plain_calls(*inside)) {
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
      call->eraseFromParent();
    }
  }
}

void assume_arrays_present(llvm::Module& module) {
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
}

/// LLVM takes these for cheap. A root of a negative number is very slow, and that is what a branch avoids.
void keep_mathematics_behind_branches(llvm::Module& module) {
  for (llvm::Function& function : module) {
    const auto* call = function.use_empty() ? nullptr : llvm::dyn_cast<llvm::CallInst>(function.user_back());
    if (function.isIntrinsic() && call != nullptr &&
        (function.getIntrinsicID() == llvm::Intrinsic::sqrt || needs_gpu_library(*call))) {
      function.removeFnAttr(llvm::Attribute::Speculatable);
    }
  }
}

}  // namespace

void assume_kernel(Job& job) {
  job.target.adapt_imported(job.module);
  assume_several_threads(job.module);
  assume_inside_item(job.module);
  assume_arrays_present(job.module);
  if (purify_mathematics(job.module) && !job.on_cpu()) keep_mathematics_behind_branches(job.module);
}

}  // namespace ferry::compiler
