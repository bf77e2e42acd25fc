#include "compiler/cpu/vector_math.hpp"

#include <fmt/format.h>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

struct MathFunction {
  llvm::StringLiteral name;
  unsigned arity = 1;
  double idle_argument = 0.5;  // for lanes that are masked off: well inside the function's fast path
};

// All that glibc 2.35 has, but sincos.
constexpr MathFunction math_functions[] = {
    {"acos"},   {"acosh", 1, 2.0}, {"asin"},     {"asinh"}, {"atan"},  {"atan2", 2}, {"atanh"},
    {"cbrt"},   {"cos"},           {"cosh"},     {"erf"},   {"erfc"},  {"exp"},      {"exp10"},
    {"exp2"},   {"expm1"},         {"hypot", 2}, {"log"},   {"log10"}, {"log1p"},    {"log2"},
    {"pow", 2}, {"sin"},           {"sinh"},     {"tan"},   {"tanh"}};

const MathFunction* find_math_function(const llvm::CallInst& call) {
  llvm::Type* type = call.getType();
  if (!type->isDoubleTy() && !type->isFloatTy()) return nullptr;
  if (llvm::any_of(call.args(), [&](const llvm::Use& argument) { return argument->getType() != type; })) {
    return nullptr;
  }
  llvm::StringRef name = library_callee(call);
  if (name.consume_front("llvm.")) {
    name = name.split('.').first;
  } else if (type->isFloatTy() && !name.consume_back("f")) {
    return nullptr;
  }
  const auto* found = llvm::find_if(math_functions, [&](const MathFunction& function) {
    return function.name == name && function.arity == call.arg_size();
  });
  return found != std::end(math_functions) ? found : nullptr;
}

/// The name is that of the x86-64 vector function ABI.
llvm::FunctionCallee declare(llvm::Module& module, const MathFunction& function,
                             llvm::FixedVectorType* type) {
  const unsigned bits = type->getPrimitiveSizeInBits();
  const char instruction_set = bits == 512 ? 'e' : bits == 256 ? 'd' : 'b';
  const std::string name = fmt::format("_ZGV{}N{}{}_{}{}", instruction_set, type->getNumElements(),
                                       std::string(function.arity, 'v'), function.name.str(),
                                       type->getElementType()->isFloatTy() ? "f" : "");
  const llvm::SmallVector<llvm::Type*> parameters(function.arity, type);
  return module.getOrInsertFunction(name, llvm::FunctionType::get(type, parameters, false));
}

/// Works on one register. libmvec sends each lane with an unusual argument to libm, which is slower than
/// scalar code, so this keeps from it those that are not unusual at all: a bell curve's far tail, and powers
/// of zero or less.
class LibraryCall {
 public:
  LibraryCall(llvm::IRBuilderBase& builder, const MathFunction& function, llvm::Type* type)
      : builder_(builder), function_(function), type_(llvm::cast<llvm::FixedVectorType>(type)) {}

  llvm::Value* emit(llvm::ArrayRef<llvm::Value*> arguments, VectorUnit unit) {
    const bool is_float = type_->getElementType()->isFloatTy();
    if (function_.name == "exp") {
      return call_unless(builder_.CreateFCmpOLT(arguments[0], number(is_float ? -104 : -746)), arguments);
    }
    if (function_.name == "erfc") {
      return call_unless(builder_.CreateFCmpOGT(arguments[0], number(is_float ? 11 : 28)), arguments);
    }
    return function_.name == "pow" && unit.has_rounding() ? power(arguments[0], arguments[1])
                                                          : call(arguments);
  }

 private:
  llvm::Value* number(double value) const { return llvm::ConstantFP::get(type_, value); }

  llvm::Value* call(llvm::ArrayRef<llvm::Value*> arguments) {
    llvm::CallInst* result =
        builder_.CreateCall(declare(*builder_.GetInsertBlock()->getModule(), function_, type_), arguments);
    result->setDoesNotAccessMemory();
    result->setDoesNotThrow();
    result->addFnAttr(llvm::Attribute::WillReturn);
    return result;
  }

  llvm::Value* call_unless(llvm::Value* gives_zero, llvm::ArrayRef<llvm::Value*> arguments) {
    llvm::Value* result = call(llvm::map_to_vector(arguments, [&](llvm::Value* argument) {
      return builder_.CreateSelect(gives_zero, number(function_.idle_argument), argument);
    }));
    return builder_.CreateSelect(gives_zero, number(0), result);
  }

  llvm::Value* power(llvm::Value* base, llvm::Value* exponent) {
    const auto is_whole = [&](llvm::Value* x) {
      return builder_.CreateFCmpOEQ(builder_.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, x), x);
    };
    llvm::Value* is_integer = is_whole(exponent);
    llvm::Value* is_odd = builder_.CreateAnd(
        is_integer, builder_.CreateNot(is_whole(builder_.CreateFMul(exponent, number(0.5)))));
    llvm::Value* gives_zero = builder_.CreateAnd(builder_.CreateFCmpOEQ(base, number(0)),
                                                 builder_.CreateFCmpOGT(exponent, number(0)));
    llvm::Value* size = builder_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, base);
    llvm::Value* result = call_unless(gives_zero, {builder_.CreateSelect(is_integer, size, base), exponent});
    return builder_.CreateSelect(is_odd, builder_.CreateCopySign(result, base), result);
  }

  llvm::IRBuilderBase& builder_;
  const MathFunction& function_;
  llvm::FixedVectorType* type_;
};

}  // namespace

bool has_vector_math(const llvm::CallInst& call) { return find_math_function(call) != nullptr; }

llvm::Value* emit_vector_math(llvm::IRBuilderBase& builder, const llvm::CallInst& call,
                              llvm::ArrayRef<llvm::Value*> arguments, llvm::Value* mask, VectorUnit unit) {
  const MathFunction& function = *find_math_function(call);
  const auto safe_arguments = llvm::map_to_vector(arguments, [&](llvm::Value* argument) {
    return builder.CreateSelect(mask, argument,
                                llvm::ConstantFP::get(argument->getType(), function.idle_argument));
  });
  return for_each_register(builder, safe_arguments, unit, [&](llvm::ArrayRef<llvm::Value*> parts) {
    return LibraryCall(builder, function, parts.front()->getType()).emit(parts, unit);
  });
}

void use_vector_math(llvm::BasicBlock& block, unsigned lanes, VectorUnit unit) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr || !has_vector_math(*call)) continue;
    llvm::IRBuilder<> builder(call);
    const unsigned width = std::min(lanes, unit.bits / call->getType()->getScalarSizeInBits());
    const auto arguments = llvm::map_to_vector(
        call->args(), [&](llvm::Value* argument) { return builder.CreateVectorSplat(width, argument); });
    llvm::Value* results = emit_vector_math(builder, *call, arguments, builder.getTrue(), unit);
    call->replaceAllUsesWith(builder.CreateExtractElement(results, std::uint64_t{0}));
    call->eraseFromParent();
  }
}

llvm::Value* for_each_register(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> vectors,
                               VectorUnit unit,
                               llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> operation) {
  const auto* type = llvm::cast<llvm::FixedVectorType>(vectors.front()->getType());
  const unsigned width = unit.bits / type->getScalarSizeInBits();
  if (type->getNumElements() <= width) return operation(vectors);
  llvm::SmallVector<llvm::Value*> results;
  for (unsigned first = 0; first < type->getNumElements(); first += width) {
    results.push_back(operation(llvm::map_to_vector(vectors, [&](llvm::Value* vector) {
      return builder.CreateShuffleVector(vector, llvm::createSequentialMask(first, width, 0));
    })));
  }
  return llvm::concatenateVectors(builder, results);
}

}  // namespace ferry::compiler::cpu
