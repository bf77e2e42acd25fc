#include "compiler/gpu/nvptx/rough_arithmetic.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

void pin_slow_form(llvm::Instruction& operation) {
  const bool is_root = !operation.isBinaryOp();
  llvm::Type* type = operation.getType();
  llvm::SmallVector<llvm::Value*, 2> operands{operation.getOperand(0)};
  if (!is_root) operands.push_back(operation.getOperand(1));
  const std::string width = type->isDoubleTy() ? "f64" : "f32";
  const std::string in_register = type->isDoubleTy() ? "d" : "f";
  std::string constraints = "=" + in_register;
  for (std::size_t k = 0; k < operands.size(); ++k) constraints += "," + in_register;
  auto* assembly = llvm::InlineAsm::get(
      llvm::FunctionType::get(type, llvm::SmallVector<llvm::Type*, 2>(operands.size(), type), false),
      is_root ? "sqrt.rn." + width + " $0, $1;" : "div.rn." + width + " $0, $1, $2;", constraints, true);
  llvm::CallInst* call = llvm::IRBuilder<>(&operation).CreateCall(assembly, operands);
  call->setOnlyAccessesInaccessibleMemory();
  replace(operation, call);
}

}  // namespace

const RoughArithmetic nvptx_rough_arithmetic{
    .reciprocal_of_float = llvm::Intrinsic::nvvm_rcp_approx_ftz_f,
    .reciprocal_of_double = llvm::Intrinsic::nvvm_rcp_approx_ftz_d,
    .inverse_root_of_float = llvm::Intrinsic::nvvm_rsqrt_approx_ftz_f,
    .inverse_root_of_double = llvm::Intrinsic::nvvm_rsqrt_approx_ftz_d,
    .magnitude = llvm::Intrinsic::nvvm_fabs,  // LLVM's own would become an instruction, where this is free
    .pin_slow_form = pin_slow_form,
};

}  // namespace ferry::compiler
