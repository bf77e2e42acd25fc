#include "compiler/gpu/legalise/x86/long_double.hpp"

#include <cmath>
#include <cstring>

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueHandle.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

namespace intrinsic = llvm::Intrinsic;

constexpr unsigned extended_bits = 80;

bool is_extended(const llvm::Value* value) { return value->getType()->getScalarType()->isX86_FP80Ty(); }

bool is_operation(const llvm::Instruction& instruction) {
  const bool computes =
      llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::FCmpInst, llvm::IntrinsicInst>(
          instruction) ||
      (instruction.isCast() && !llvm::isa<llvm::BitCastInst>(instruction));
  return computes && (is_extended(&instruction) || llvm::any_of(instruction.operand_values(), is_extended));
}

/// LLVM folds no library function of long double. <random> takes two such logarithms for every number drawn.
llvm::Constant* fold_logarithm(const llvm::IntrinsicInst& call) {
  if (call.getIntrinsicID() != intrinsic::log || !call.getType()->isX86_FP80Ty()) return nullptr;
  const auto* argument = llvm::dyn_cast<llvm::ConstantFP>(call.getArgOperand(0));
  if (argument == nullptr) return nullptr;
  long double value = 0;
  std::memcpy(&value, argument->getValue().bitcastToAPInt().getRawData(), extended_bits / 8);
  value = std::log(value);
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), &value, extended_bits / 8);
  return llvm::ConstantFP::get(call.getContext(),
                               {llvm::APFloat::x87DoubleExtended(), {extended_bits, words}});
}

void fold_logarithms(llvm::Module& module) {
  const std::vector<llvm::IntrinsicInst*> calls = instructions_of<llvm::IntrinsicInst>(module);
  for (llvm::Value* survivor : std::vector<llvm::WeakVH>(calls.begin(), calls.end())) {
    auto* call = llvm::cast_if_present<llvm::IntrinsicInst>(survivor);
    if (llvm::Constant* value = call != nullptr ? fold_logarithm(*call) : nullptr) {
      llvm::replaceAndRecursivelySimplify(call, value);
    }
  }
}

/// The double that `value` equals, or null.
llvm::Value* exactly_as_double(llvm::IRBuilder<>& builder, llvm::Value* value) {
  if (auto* widened = llvm::dyn_cast<llvm::FPExtInst>(value)) {
    return builder.CreateFPExt(widened->getOperand(0), builder.getDoubleTy());
  }
  const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value);
  const bool fits = constant != nullptr &&
                    llvm::ConstantFP::isValueValidForType(builder.getDoubleTy(), constant->getValue());
  return fits ? builder.CreateFPTrunc(value, builder.getDoubleTy()) : nullptr;
}

/// One operation on doubles whose result is at once rounded to double needs no more bits than a double has.
void narrow_single_operations(llvm::Module& module) {
  for (llvm::FPTruncInst* rounding : instructions_of<llvm::FPTruncInst>(module)) {
    auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(rounding->getOperand(0));
    if (operation == nullptr || !operation->getType()->isX86_FP80Ty() || !operation->hasOneUse()) continue;
    llvm::IRBuilder<> builder(rounding);
    llvm::Value* left = exactly_as_double(builder, operation->getOperand(0));
    llvm::Value* right = exactly_as_double(builder, operation->getOperand(1));
    if (left == nullptr || right == nullptr) continue;
    llvm::Value* result = builder.CreateBinOp(operation->getOpcode(), left, right);
    replace(*rounding, builder.CreateFPTrunc(result, rounding->getType()));
    operation->eraseFromParent();
  }
}

class Lowering {
 public:
  explicit Lowering(llvm::Instruction& instruction) : instruction_(instruction), builder_(&instruction) {}

  llvm::Value* run() {
    using llvm::Instruction;
    llvm::Type* type = instruction_.getType();
    llvm::Value* first = instruction_.getOperand(0);
    if (first->getType()->isVectorTy()) return call("vector", type, {first});
    switch (const unsigned opcode = instruction_.getOpcode()) {
      case Instruction::Call: return lower_intrinsic(llvm::cast<llvm::IntrinsicInst>(instruction_));
      case Instruction::FNeg: return with_sign(first, builder_.CreateNot(bits(first)));
      case Instruction::FCmp: {
        // A predicate is a mask of the relations for which it holds.
        llvm::Value* relation = call("compare", builder_.getInt32Ty(), {first, instruction_.getOperand(1)});
        return builder_.CreateIsNotNull(
            builder_.CreateAnd(relation, llvm::cast<llvm::FCmpInst>(instruction_).getPredicate()));
      }
      case Instruction::FPExt:
        if (type->isFP128Ty()) return call("to_float128", type, {first});
        return call("from_double", type, {builder_.CreateFPExt(first, builder_.getDoubleTy())});
      case Instruction::FPTrunc:
        if (type->isX86_FP80Ty()) return call("from_float128", type, {first});
        if (type->isFloatTy()) return call("to_float", type, {first});
        return builder_.CreateFPTrunc(call("to_double", builder_.getDoubleTy(), {first}), type);
      case Instruction::SIToFP:
      case Instruction::UIToFP: {
        if (first->getType()->getIntegerBitWidth() > 128) return call("from_bit_int", type, {first});
        const bool is_signed = opcode == Instruction::SIToFP;
        llvm::Value* wide = builder_.CreateIntCast(first, builder_.getInt128Ty(), is_signed);
        return call("from_integer", type, {wide, builder_.getInt32(is_signed ? 1 : 0)});
      }
      case Instruction::FPToSI:
      case Instruction::FPToUI: return to_integer(first);
      default: return call(instruction_.getOpcodeName(), type, {first, instruction_.getOperand(1)});
    }
  }

 private:
  llvm::Value* lower_intrinsic(llvm::IntrinsicInst& original) {
    llvm::Type* type = original.getType();
    const llvm::SmallVector<llvm::Value*> arguments(original.args());
    llvm::Value* first = arguments.front();
    switch (original.getIntrinsicID()) {
      case intrinsic::arithmetic_fence:
      case intrinsic::canonicalize: return first;
      case intrinsic::is_constant: return builder_.getFalse();
      case intrinsic::fabs: return with_sign(first, builder_.getIntN(extended_bits, 0));
      case intrinsic::copysign: return with_sign(first, bits(arguments[1]));
      case intrinsic::fmuladd:
        return call("fadd", type, {call("fmul", type, {first, arguments[1]}), arguments[2]});
      case intrinsic::nearbyint:
      case intrinsic::roundeven: return call("rint", type, first);
      case intrinsic::llrint:
      case intrinsic::lrint: return to_integer(call("rint", first->getType(), first));
      case intrinsic::llround:
      case intrinsic::lround: return to_integer(call("round", first->getType(), first));
      default: break;
    }
    std::string name = intrinsic::getBaseName(original.getIntrinsicID()).split('.').second.str();
    llvm::replace(name, '.', '_');
    if (!type->isStructTy()) return call(name, type, arguments);
    llvm::Value* pair = llvm::PoisonValue::get(type);
    pair =
        builder_.CreateInsertValue(pair, call(name + "_first", type->getStructElementType(0), arguments), 0);
    return builder_.CreateInsertValue(pair, call(name + "_second", type->getStructElementType(1), arguments),
                                      1);
  }

  llvm::Value* call(llvm::StringRef name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
    return call_by_name(builder_, std::string(extended_prefix) + name.str(), result, arguments);
  }

  llvm::Value* to_integer(llvm::Value* real) {
    llvm::Type* type = instruction_.getType();
    if (type->getIntegerBitWidth() > 128) return call("to_bit_int", type, real);
    return builder_.CreateTrunc(call("to_integer", builder_.getInt128Ty(), real), type);
  }

  llvm::Value* bits(llvm::Value* real) {
    return builder_.CreateBitCast(real, builder_.getIntNTy(extended_bits));
  }

  llvm::Value* with_sign(llvm::Value* magnitude, llvm::Value* sign_bits) {
    const llvm::APInt sign = llvm::APInt::getSignMask(extended_bits);
    llvm::Value* joined =
        builder_.CreateOr(builder_.CreateAnd(bits(magnitude), ~sign), builder_.CreateAnd(sign_bits, sign));
    return builder_.CreateBitCast(joined, magnitude->getType());
  }

  llvm::Instruction& instruction_;
  llvm::IRBuilder<> builder_;
};

}  // namespace

bool call_extended_operations(llvm::Module& module) {
  fold_logarithms(module);
  narrow_single_operations(module);
  bool found = false;
  for (llvm::Instruction* instruction : instructions_of<llvm::Instruction>(module)) {
    if (!is_operation(*instruction)) continue;
    replace(*instruction, instruction->use_empty() ? nullptr : Lowering(*instruction).run());
    found = true;
  }
  return found;
}

}  // namespace ferry::compiler
