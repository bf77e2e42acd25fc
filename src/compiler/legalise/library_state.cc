#include "compiler/legalise/library_state.hpp"

#include "abi/thread_state.hpp"
#include "compiler/legalise/mathematics.hpp"
#include "compiler/legalise/rewriting.hpp"

namespace ferry::compiler {
namespace {

/// Whether a zero result from a non-zero first argument is an underflow.
bool never_zero(llvm::StringRef name) {
  return llvm::any_of(std::array{"erfc", "exp", "ldexp", "pow", "scalbn", "tgamma"},
                      [&](const char* stem) { return name.starts_with(stem); });
}

void report_error_of(llvm::CallBase& call, llvm::StringRef name) {
  llvm::IRBuilder<> builder(call.getNextNode());
  llvm::Type* real = call.getType();
  llvm::Value* from_nan = builder.getFalse();
  llvm::Value* from_finite = builder.getTrue();
  for (llvm::Value* argument : call.args()) {
    if (argument->getType() != real) continue;
    from_nan = builder.CreateOr(from_nan, builder.createIsFPClass(argument, llvm::fcNan));
    from_finite = builder.CreateAnd(from_finite, builder.createIsFPClass(argument, llvm::fcFinite));
  }
  llvm::Value* out_of_range = builder.createIsFPClass(&call, llvm::fcInf);
  if (never_zero(name)) {
    llvm::Value* from_zero = builder.createIsFPClass(call.getArgOperand(0), llvm::fcZero);
    out_of_range = builder.CreateOr(
        out_of_range,
        builder.CreateAnd(builder.createIsFPClass(&call, llvm::fcZero), builder.CreateNot(from_zero)));
  }
  llvm::Value* out_of_domain =
      builder.CreateAnd(builder.createIsFPClass(&call, llvm::fcNan), builder.CreateNot(from_nan));

  llvm::Value* place = call_by_name(builder, "__errno_location", builder.getPtrTy());
  llvm::Value* number = builder.CreateLoad(builder.getInt32Ty(), place);
  number =
      builder.CreateSelect(builder.CreateAnd(out_of_range, from_finite), builder.getInt32(ERANGE), number);
  builder.CreateStore(builder.CreateSelect(out_of_domain, builder.getInt32(EDOM), number), place);
}

}  // namespace

void report_mathematical_errors(llvm::Function& item) {
  if (!reaches(item, "__errno_location")) return;
  for (llvm::Function& function : *item.getParent()) {
    if (!function.isDeclaration() || !is_device_mathematics(function.getName())) continue;
    for (llvm::CallBase* call : calls_of(function)) {
      if (call->getType()->isFloatingPointTy() && !call->onlyReadsMemory()) {
        report_error_of(*call, function.getName());
      }
    }
  }
}

void move_once_variables(llvm::Module& module) {
  for (llvm::CallInst* call : instructions_of<llvm::CallInst>(module)) {
    if (call->getIntrinsicID() != llvm::Intrinsic::threadlocal_address) continue;
    const llvm::StringRef name = call->getArgOperand(0)->getName();
    if (name != "_ZSt15__once_callable" && name != "_ZSt11__once_call") continue;
    const std::size_t offset = name.ends_with("callable") ? offsetof(abi::LibraryState, once_callable)
                                                          : offsetof(abi::LibraryState, once_call);
    llvm::IRBuilder<> builder(call);
    llvm::Value* state = call_by_name(builder, "ferry_library_state", builder.getPtrTy());
    replace(*call, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), state, offset));
  }
}

void provide_library_state(llvm::Function& item) {
  if (!reaches(item, "ferry_library_state")) return;
  for (const char* name : {"ferry_library_state", "__errno_location"}) {
    if (llvm::Function* found = item.getParent()->getFunction(name))
      found->removeFnAttr(llvm::Attribute::NoInline);
  }
  llvm::IRBuilder<> builder(&item.front(), item.front().getFirstNonPHIOrDbgOrAlloca());
  llvm::AllocaInst* state =
      add_local(item, llvm::ArrayType::get(builder.getInt8Ty(), sizeof(abi::LibraryState)));
  state->setAlignment(llvm::Align::Of<abi::LibraryState>());
  call_by_name(builder, "ferry_begin_library_state", builder.getVoidTy(), {state});
}

}  // namespace ferry::compiler
