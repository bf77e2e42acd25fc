#include "compiler/gpu/legalise/library_state.hpp"

#include <llvm/IR/ReplaceConstant.h>

#include "compiler/ir/rewriting.hpp"
#include "compiler/library/gpu_mathematics.hpp"
#include "compiler/library/libm.hpp"
#include "format/thread_state.hpp"

namespace ferry::compiler {
namespace {

/// Whether glibc's function sets errno, and a GPU's does not. The support library's own are among them.
bool needs_report(const llvm::Function& function) {
  llvm::StringRef name = function.getName();
  if (has_math_trait(name, MathFunction::never_fails)) return false;
  if (is_device_mathematics(name)) return function.isDeclaration();
  name.consume_back("_r");
  return has_math_trait(
      name, MathFunction::gpu_instruction | MathFunction::gpu_library | MathFunction::gpu_support);
}

llvm::Value* field_of_state(llvm::IRBuilder<>& builder, std::size_t offset) {
  llvm::Value* state = call_by_name(builder, "ferry_library_state", builder.getPtrTy());
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), state, offset);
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
  llvm::Value* out_of_range = builder.createIsFPClass(
      &call, name.starts_with("next") ? llvm::fcInf | llvm::fcSubnormal : llvm::fcInf);
  if (has_math_trait(name, MathFunction::may_underflow)) {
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
  // The library keeps these out of line only so that their calls can be found here.
  for (const char* name : {"fdim", "fdimf", "fdiml"}) {
    if (llvm::Function* found = item.getParent()->getFunction(name))
      found->removeFnAttr(llvm::Attribute::NoInline);
  }
  if (!reaches(item, "__errno_location")) return;
  for (llvm::Function& function : *item.getParent()) {
    if (!needs_report(function)) continue;
    for (llvm::CallBase* call : calls_of(function)) {
      const bool is_exempt = function.isDeclaration()
                                 ? call->onlyReadsMemory()
                                 : call->getAttributes().getMemoryEffects().onlyReadsMemory();
      if (call->getType()->isFloatingPointTy() && !is_exempt) {
        report_error_of(*call, function.getName());
      }
    }
  }
}

void move_gamma_sign(llvm::Function& item) {
  llvm::Module& module = *item.getParent();
  llvm::GlobalVariable* shared = module.getNamedGlobal("signgam");
  if (shared == nullptr) return;
  const auto own = [](llvm::IRBuilder<>& builder) {
    return field_of_state(builder, offsetof(abi::LibraryState, gamma_sign));
  };
  llvm::convertUsersOfConstantsToInstructions({shared});
  for (llvm::Function& function : module) {
    const auto is_here = [&](const llvm::Use& use) {
      const auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
      return user != nullptr && user->getFunction() == &function;
    };
    if (llvm::none_of(shared->uses(), is_here)) continue;
    llvm::IRBuilder<> builder(&*function.front().getFirstNonPHIOrDbgOrAlloca());
    shared->replaceUsesWithIf(own(builder), is_here);
  }
  for (const std::string name : {"lgamma", "lgammaf", "lgammal"}) {
    llvm::Function* plain = module.getFunction(name);
    if (plain == nullptr) continue;
    for (llvm::CallBase* call : calls_of(*plain)) {
      if (call->getFunction()->getName().starts_with("lgamma")) continue;  // the library's own
      llvm::IRBuilder<> builder(call);
      replace(*call,
              call_by_name(builder, name + "_r", call->getType(), {call->getArgOperand(0), own(builder)}));
    }
  }
  llvm::IRBuilder<> builder(&*item.front().getFirstNonPHIOrDbgOrAlloca());
  builder.CreateStore(builder.CreateLoad(builder.getInt32Ty(), shared), own(builder));
}

void move_once_variables(llvm::Module& module) {
  for (llvm::CallInst* call : instructions_of<llvm::CallInst>(module)) {
    if (call->getIntrinsicID() != llvm::Intrinsic::threadlocal_address) continue;
    const llvm::StringRef name = call->getArgOperand(0)->getName();
    if (name != "_ZSt15__once_callable" && name != "_ZSt11__once_call") continue;
    const std::size_t offset = name.ends_with("callable") ? offsetof(abi::LibraryState, once_callable)
                                                          : offsetof(abi::LibraryState, once_call);
    llvm::IRBuilder<> builder(call);
    replace(*call, field_of_state(builder, offset));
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
