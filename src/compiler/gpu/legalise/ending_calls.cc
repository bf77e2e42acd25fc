#include "compiler/gpu/legalise/ending_calls.hpp"

#include "compiler/gpu/legalise/exceptions.hpp"
#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

/// It does not return, yet the program goes on; or ferry lowers it.
bool only_jumps(llvm::StringRef name) {
  return name.contains("longjmp") || name == "pthread_exit" || name == "thrd_exit" ||
         name.starts_with("_Unwind_") || name.starts_with("__pthread_unwind") || name.starts_with("ferry_");
}

bool ends_program(const llvm::CallBase& call, const llvm::Function& callee, bool may_be_caught) {
  const llvm::StringRef name = callee.getName();
  if (name == "MPI_Abort") return true;
  if ((name == "error" || name == "error_at_line") && call.arg_size() >= 3) {
    const auto* status = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(0));
    if (status != nullptr && !status->isZero()) return true;
  }
  const bool may_throw =
      !callee.doesNotThrow() && !llvm::is_contained({"err", "errx", "verr", "verrx"}, name);
  return call.doesNotReturn() && !only_jumps(name) && !(may_throw && may_be_caught);
}

}  // namespace

void raise_at_ending_calls(llvm::Module& module) {
  const bool may_be_caught = recovers_from_exceptions(module);
  for (llvm::CallBase* call : instructions_of<llvm::CallBase>(module)) {
    const auto* callee = llvm::dyn_cast<llvm::Function>(call->getCalledOperand());
    if (callee == nullptr || !callee->isDeclaration() || callee->isIntrinsic() ||
        !ends_program(*call, *callee, may_be_caught)) {
      continue;
    }
    llvm::IRBuilder<> builder(call);
    call_raise(builder);
  }
}

}  // namespace ferry::compiler
