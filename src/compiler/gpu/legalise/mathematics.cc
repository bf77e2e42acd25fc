#include "compiler/gpu/legalise/mathematics.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

namespace intrinsic = llvm::Intrinsic;

struct Entry {
  llvm::StringRef name;       // of the double version; "f" and "l" are appended for the others
  llvm::StringRef prototype;  // the result, then the parameters: r is real and i is int
  intrinsic::ID equivalent = intrinsic::not_intrinsic;
  bool is_instruction = false;  // NVPTX does the intrinsic exactly, without libdevice
};

constexpr Entry functions[] = {
    {"acos", "rr", intrinsic::acos},
    {"acosh", "rr"},
    {"asin", "rr", intrinsic::asin},
    {"asinh", "rr"},
    {"atan", "rr", intrinsic::atan},
    {"atan2", "rrr", intrinsic::atan2},
    {"atanh", "rr"},
    {"cbrt", "rr"},
    {"ceil", "rr", intrinsic::ceil, true},
    {"copysign", "rrr", intrinsic::copysign, true},
    {"cos", "rr", intrinsic::cos},
    {"cosh", "rr", intrinsic::cosh},
    {"erf", "rr"},
    {"erfc", "rr"},
    {"exp", "rr", intrinsic::exp},
    {"exp10", "rr", intrinsic::exp10},
    {"exp2", "rr", intrinsic::exp2},
    {"expm1", "rr"},
    {"fabs", "rr", intrinsic::fabs, true},
    {"floor", "rr", intrinsic::floor, true},
    {"fma", "rrrr", intrinsic::fma, true},
    {"fmax", "rrr", intrinsic::maxnum, true},
    {"fmin", "rrr", intrinsic::minnum, true},
    {"fmod", "rrr"},
    {"hypot", "rrr"},
    {"ilogb", "ir"},
    {"j0", "rr"},
    {"j1", "rr"},
    {"jn", "rir"},
    {"ldexp", "rri", intrinsic::ldexp},
    {"lgamma", "rr"},
    {"log", "rr", intrinsic::log},
    {"log10", "rr", intrinsic::log10},
    {"log1p", "rr"},
    {"log2", "rr", intrinsic::log2},
    {"logb", "rr"},
    {"nearbyint", "rr", intrinsic::nearbyint, true},
    {"nextafter", "rrr"},
    {"pow", "rrr", intrinsic::pow},
    {"remainder", "rrr"},
    {"rint", "rr", intrinsic::rint, true},
    {"round", "rr", intrinsic::round, true},
    {"roundeven", "rr", intrinsic::roundeven, true},
    {"scalbn", "rri", intrinsic::ldexp},
    {"sin", "rr", intrinsic::sin},
    {"sinh", "rr", intrinsic::sinh},
    {"sqrt", "rr", intrinsic::sqrt, true},
    {"tan", "rr", intrinsic::tan},
    {"tanh", "rr", intrinsic::tanh},
    {"tgamma", "rr"},
    {"trunc", "rr", intrinsic::trunc, true},
    {"y0", "rr"},
    {"y1", "rr"},
    {"yn", "rir"},
};

struct Variant {
  const Entry* entry = nullptr;
  llvm::Type::TypeID real = llvm::Type::DoubleTyID;
};

Variant find_variant(llvm::StringRef name) {
  for (const Entry& entry : functions) {
    llvm::StringRef suffix = name;
    if (!suffix.consume_front(entry.name)) continue;
    if (suffix.empty()) return {&entry, llvm::Type::DoubleTyID};
    if (suffix == "f") return {&entry, llvm::Type::FloatTyID};
    if (suffix == "l" && entry.equivalent != intrinsic::not_intrinsic) {
      return {&entry, llvm::Type::X86_FP80TyID};
    }
  }
  return {};
}

/// The table's entry for a call, if it is a well-typed call of libm.
const Entry* called_entry(const llvm::CallInst& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || callee->isIntrinsic()) return nullptr;
  if (call.getFunctionType() != mathematics_prototype(callee->getName(), call.getContext())) return nullptr;
  return find_variant(callee->getName()).entry;
}

llvm::Value* call_intrinsic(llvm::CallInst& call, const Entry& entry) {
  llvm::IRBuilder<> builder(&call);
  const llvm::SmallVector<llvm::Value*> arguments(call.args());
  return builder.CreateIntrinsic(call.getType(), entry.equivalent, arguments, &call);
}

/// libdevice's name for an operation that must be a call, or empty.
llvm::StringRef libdevice_name(const llvm::Instruction& instruction) {
  if (instruction.getOpcode() == llvm::Instruction::FRem) return "fmod";
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr) return "";
  switch (const intrinsic::ID id = call->getIntrinsicID()) {
    case intrinsic::not_intrinsic: {
      const Entry* entry = called_entry(*call);
      return entry != nullptr ? entry->name : "";
    }
    case intrinsic::frexp: return "frexp";
    case intrinsic::llrint:
    case intrinsic::lrint: return "llrint";
    case intrinsic::llround:
    case intrinsic::lround: return "llround";
    case intrinsic::modf: return "modf";
    case intrinsic::powi: return "powi";
    case intrinsic::sincos: return "sincos";
    default: {
      const Entry* entry = llvm::find_if(functions, [&](const Entry& row) { return row.equivalent == id; });
      return entry != std::end(functions) && !entry->is_instruction ? entry->name : "";
    }
  }
}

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

bool needs_libdevice(const llvm::Instruction& instruction) { return !libdevice_name(instruction).empty(); }

bool is_device_mathematics(llvm::StringRef name) { return find_variant(name).entry != nullptr; }

llvm::FunctionType* mathematics_prototype(llvm::StringRef name, llvm::LLVMContext& context) {
  const auto [entry, real] = find_variant(name);
  if (entry == nullptr) return nullptr;
  llvm::SmallVector<llvm::Type*> types;
  for (const char letter : entry->prototype) {
    types.push_back(letter == 'i' ? llvm::Type::getInt32Ty(context)
                                  : llvm::Type::getPrimitiveType(context, real));
  }
  return llvm::FunctionType::get(types.front(), llvm::ArrayRef(types).drop_front(), false);
}

void expose_mathematics(llvm::Module& module) {
  for (llvm::CallInst* call : instructions_of<llvm::CallInst>(module)) {
    const Entry* entry = called_entry(*call);
    if (entry == nullptr) continue;
    if (entry->equivalent != intrinsic::not_intrinsic) {
      replace(*call, call_intrinsic(*call, *entry));
    } else {
      call->setAttributes({});
      mark_pure(*call->getCalledFunction());
    }
  }
}

void call_libdevice(llvm::Module& module) {
  expose_mathematics(module);
  for (llvm::Instruction* instruction : instructions_of<llvm::Instruction>(module)) {
    const llvm::StringRef name = libdevice_name(*instruction);
    if (!name.empty()) replace(*instruction, call_for_each_lane(*instruction, name));
  }
}

}  // namespace ferry::compiler
