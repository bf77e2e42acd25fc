#include "compiler/cpu/emit/vector_math.hpp"

#include <fmt/format.h>

#include <numeric>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/emit/group_builder.hpp"
#include "compiler/library/libm.hpp"

namespace ferry::compiler::cpu {
namespace {

using Arguments = llvm::ArrayRef<llvm::Value*>;

/// For lanes that are masked off.
double idle_argument(const MathFunction& function) { return function.in_libmvec->low < 0.5 ? 0.5 : 2; }

/// The name is that of the x86-64 vector function ABI.
llvm::FunctionCallee declare(llvm::Module& module, const MathFunction& function,
                             llvm::FixedVectorType* type) {
  const unsigned bits = type->getPrimitiveSizeInBits();
  const char instruction_set = bits == 512 ? 'e' : bits == 256 ? 'd' : 'b';
  const std::string name = fmt::format("_ZGV{}N{}{}_{}{}", instruction_set, type->getNumElements(),
                                       std::string(function.arity(), 'v'), function.name,
                                       type->getElementType()->isFloatTy() ? "f" : "");
  const llvm::SmallVector<llvm::Type*> parameters(function.arity(), type);
  const auto skips_stub =
      llvm::AttributeList().addFnAttribute(module.getContext(), llvm::Attribute::NonLazyBind);
  return module.getOrInsertFunction(name, llvm::FunctionType::get(type, parameters, false), skips_stub);
}

/// libmvec sends each lane with an unusual argument to libm, which is slower than scalar code, so this keeps
/// from it those that are not unusual at all: a bell curve's far tail, and powers of zero or less.
class LibraryCall {
 public:
  LibraryCall(llvm::IRBuilderBase& builder, const llvm::CallInst& original, Arguments arguments,
              VectorUnit unit)
      : builder_(builder), function_(*called_on_reals(original)), arguments_(arguments), unit_(unit) {}

  void mask_arguments(llvm::Value* mask) {
    for (llvm::Value*& argument : arguments_)
      argument = builder_.CreateSelect(mask, argument, number(idle_argument(function_)));
  }

  llvm::Value* is_quick() {
    llvm::SmallVector<llvm::Value*> tests;
    for (llvm::Value* argument : arguments_) {
      tests.push_back(builder_.CreateFCmpOGT(argument, number(function_.in_libmvec->low)));
      tests.push_back(builder_.CreateFCmpOLT(argument, number(function_.in_libmvec->high)));
    }
    return builder_.CreateAnd(tests);
  }

  /// The lanes in which `careful` differs from `plain`. Null if there never are any.
  llvm::Value* needs_care() {
    llvm::Value* x = arguments_.front();
    const bool is_float = x->getType()->getScalarType()->isFloatTy();
    if (function_.name == "exp") return builder_.CreateFCmpOLT(x, number(is_float ? -104 : -746));
    if (function_.name == "erfc") return builder_.CreateFCmpOGT(x, number(is_float ? 11 : 28));
    return function_.name == "pow" && unit_.has_rounding() ? builder_.CreateFCmpULE(x, number(0)) : nullptr;
  }

  llvm::Value* plain() { return call(arguments_); }

  llvm::Value* careful() {
    llvm::Value* odd = needs_care();
    if (odd == nullptr) return plain();
    return function_.name == "pow" ? power(arguments_[0], arguments_[1]) : call_unless(odd, arguments_);
  }

 private:
  llvm::Value* number(double value) const {
    return llvm::ConstantFP::get(arguments_.front()->getType(), value);
  }

  llvm::Value* call(Arguments arguments) {
    return for_each_register(builder_, arguments, unit_, [&](Arguments parts) {
      // Each width of register has its own last digits, so a narrow group fills the widest too.
      const auto* given = llvm::cast<llvm::FixedVectorType>(parts.front()->getType());
      const unsigned count = given->getNumElements();
      const unsigned width = unit_.bits / given->getScalarSizeInBits();
      llvm::SmallVector<int> padded(width, static_cast<int>(count));
      std::iota(padded.begin(), padded.begin() + count, 0);
      const auto registers = llvm::map_to_vector(parts, [&](llvm::Value* part) {
        if (count == width) return part;
        return builder_.CreateShuffleVector(
            part, llvm::ConstantFP::get(part->getType(), idle_argument(function_)), padded);
      });
      auto* type = llvm::cast<llvm::FixedVectorType>(registers.front()->getType());
      llvm::CallInst* result =
          builder_.CreateCall(declare(*builder_.GetInsertBlock()->getModule(), function_, type), registers);
      result->setDoesNotAccessMemory();
      result->setDoesNotThrow();
      result->addFnAttr(llvm::Attribute::WillReturn);
      if (count == width) return static_cast<llvm::Value*>(result);
      return builder_.CreateShuffleVector(result, llvm::createSequentialMask(0, count, 0));
    });
  }

  llvm::Value* call_unless(llvm::Value* gives_zero, Arguments arguments) {
    llvm::Value* result = call(llvm::map_to_vector(arguments, [&](llvm::Value* argument) {
      return builder_.CreateSelect(gives_zero, number(idle_argument(function_)), argument);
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
  llvm::SmallVector<llvm::Value*> arguments_;
  VectorUnit unit_;
};

/// Whether the call's lanes are those that go round a loop again, which the last turn's last step decides.
bool is_mask_late(const GroupBuilder& builder, const llvm::CallInst& call) {
  return !builder.is_converged && builder.plan.order.loops().isLoopHeader(call.getParent());
}

}  // namespace

// The processor guesses these branches, so the calls need not wait for masks, nor keep them.
llvm::Value* emit_vector_math(GroupBuilder& builder, const llvm::CallInst& call) {
  const auto arguments = llvm::map_to_vector(
      call.args(), [&](llvm::Value* argument) { return builder.CreateFreeze(builder.wide(argument)); });
  LibraryCall library(builder, call, arguments, builder.plan.unit);
  const auto plain = [&] { return library.plain(); };
  if (is_mask_late(builder, call)) {
    return builder.if_else(builder.all(library.is_quick()), plain, [&] {
      library.mask_arguments(builder.mask);
      return library.careful();
    });
  }
  library.mask_arguments(builder.mask);
  llvm::Value* odd = library.needs_care();
  if (odd == nullptr) return plain();
  return builder.if_else(builder.CreateNot(builder.any(odd)), plain, [&] { return library.careful(); });
}

llvm::Value* emit_for_one_lane(llvm::IRBuilderBase& builder, const llvm::CallInst& call,
                               llvm::ArrayRef<llvm::Value*> arguments, VectorUnit unit) {
  const auto vectors = llvm::map_to_vector(
      arguments, [&](llvm::Value* argument) { return builder.CreateVectorSplat(1, argument); });
  return builder.CreateExtractElement(LibraryCall(builder, call, vectors, unit).careful(), std::uint64_t{0});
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
