#include "compiler/gpu/nvptx/libdevice.hpp"

#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/library/gpu_mathematics.hpp"

namespace ferry::compiler {
namespace {

namespace intrinsic = llvm::Intrinsic;

// libdevice may be a unit too high, which at the largest finite number is infinity.

llvm::Value* exact_first_power(llvm::IRBuilder<>& builder, llvm::Value* x, llvm::Value* y,
                               llvm::Value* power) {
  return builder.CreateSelect(builder.CreateFCmpOEQ(y, llvm::ConstantFP::get(y->getType(), 1)), x, power);
}

llvm::Value* exact_long_side(llvm::IRBuilder<>& builder, llvm::Value* x, llvm::Value* y,
                             llvm::Value* length) {
  x = builder.CreateUnaryIntrinsic(intrinsic::fabs, x);
  y = builder.CreateUnaryIntrinsic(intrinsic::fabs, y);
  llvm::Value* longer = builder.CreateMaxNum(x, y);
  llvm::Value* ratio = llvm::ConstantFP::get(x->getType(), x->getType()->isDoubleTy() ? 0x1p-27 : 0x1p-13);
  llvm::Value* is_flat = builder.CreateFCmpOLT(builder.CreateMinNum(x, y), builder.CreateFMul(longer, ratio));
  return builder.CreateSelect(is_flat, longer, length);
}

/// Calls __nv_`name` on scalars. Results that an intrinsic returns in a pair come back through the stack.
llvm::Value* call_scalar(llvm::IRBuilder<>& builder, llvm::StringRef name, llvm::Type* result,
                         llvm::SmallVector<llvm::Value*> arguments) {
  bool in_double = false;
  for (llvm::Value*& argument : arguments) {
    llvm::Type* type = argument->getType();
    if (type->is16bitFPTy()) argument = builder.CreateFPExt(argument, builder.getFloatTy());
    if (type->isIntegerTy()) argument = builder.CreateSExtOrTrunc(argument, builder.getInt32Ty());
    in_double |= type->isDoubleTy();
  }
  llvm::Type* real = in_double ? builder.getDoubleTy() : builder.getFloatTy();
  const std::string symbol = ("__nv_" + name + (in_double ? "" : "f")).str();
  const auto convert = [&](llvm::Value* value, llvm::Type* type) {
    return type->isIntegerTy() ? builder.CreateSExtOrTrunc(value, type) : builder.CreateFPTrunc(value, type);
  };

  if (auto* pair = llvm::dyn_cast<llvm::StructType>(result)) {
    llvm::Function& function = *builder.GetInsertBlock()->getParent();
    llvm::Type* second_type = name == "frexp" ? builder.getInt32Ty() : real;
    llvm::Value* second = add_local(function, second_type);
    llvm::Value* first = nullptr;
    if (name == "sincos") {
      llvm::Value* sine = add_local(function, real);
      call_by_name(builder, symbol, builder.getVoidTy(), {arguments[0], sine, second});
      first = builder.CreateLoad(real, sine);
    } else {
      first = call_by_name(builder, symbol, real, {arguments[0], second});
    }
    second = convert(builder.CreateLoad(second_type, second), pair->getElementType(1));
    first = convert(first, pair->getElementType(0));
    return builder.CreateInsertValue(builder.CreateInsertValue(llvm::PoisonValue::get(pair), first, 0),
                                     second, 1);
  }

  if (name == "jn" || name == "yn") {
    // libdevice has no negative orders, for which both functions gain a factor of (-1)^n.
    llvm::Value* order = arguments[0];
    arguments[0] = builder.CreateBinaryIntrinsic(intrinsic::abs, order, builder.getFalse());
    llvm::Value* value = call_by_name(builder, symbol, real, arguments);
    llvm::Value* flips =
        builder.CreateAnd(builder.CreateIsNeg(order), builder.CreateTrunc(order, builder.getInt1Ty()));
    return builder.CreateSelect(flips, builder.CreateFNeg(value), value);
  }

  if (name == "hypot" || name == "pow") {
    llvm::Value* value = call_by_name(builder, symbol, real, arguments);
    return convert(name == "pow" ? exact_first_power(builder, arguments[0], arguments[1], value)
                                 : exact_long_side(builder, arguments[0], arguments[1], value),
                   result);
  }

  llvm::Type* returned = real;
  if (result->isIntegerTy()) returned = name == "ilogb" ? builder.getInt32Ty() : builder.getInt64Ty();
  return convert(call_by_name(builder, symbol, returned, arguments), result);
}

llvm::Value* call_for_each_lane(llvm::Instruction& instruction, llvm::StringRef name) {
  llvm::IRBuilder<> builder(&instruction);
  auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::SmallVector<llvm::Value*> operands(call != nullptr ? call->args() : instruction.operands());
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
  if (vector == nullptr) return call_scalar(builder, name, instruction.getType(), operands);

  llvm::Value* result = llvm::PoisonValue::get(vector);
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
    llvm::SmallVector<llvm::Value*> scalars;
    for (llvm::Value* operand : operands) {
      scalars.push_back(operand->getType()->isVectorTy() ? builder.CreateExtractElement(operand, lane)
                                                         : operand);
    }
    result = builder.CreateInsertElement(result,
                                         call_scalar(builder, name, vector->getElementType(), scalars), lane);
  }
  return result;
}

}  // namespace

void call_libdevice(llvm::Module& module, llvm::StringRef bitcode) {
  expose_mathematics(module);
  for (llvm::Instruction* instruction : instructions_of<llvm::Instruction>(module)) {
    const llvm::StringRef name = gpu_library_name(*instruction);
    if (!name.empty()) replace(*instruction, call_for_each_lane(*instruction, name));
  }
  const auto is_in_libdevice = [](const llvm::Function& function) {
    return function.getName().starts_with("__nv_");
  };
  if (!bitcode.empty() && llvm::any_of(module, is_in_libdevice))
    link_needed(module, read_bitcode_lazily(bitcode, module.getContext()));
}

}  // namespace ferry::compiler
