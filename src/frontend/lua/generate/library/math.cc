#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/strings.hpp"

namespace ferry::lua {
namespace {

namespace intrinsic = llvm::Intrinsic;

llvm::Value* real_argument(Emitter& e, const Values& arguments, int index) {
  return to_number(e, e.at(arguments, index)).number;
}

Builtin unary(intrinsic::ID function) {
  return [function](Emitter& e, const Values& arguments) -> Values {
    return e.number(e.ir.CreateUnaryIntrinsic(function, real_argument(e, arguments, 0)));
  };
}

Builtin binary(intrinsic::ID function) {
  return [function](Emitter& e, const Values& arguments) -> Values {
    llvm::Value* left = real_argument(e, arguments, 0);
    return e.number(e.ir.CreateBinaryIntrinsic(function, left, real_argument(e, arguments, 1)));
  };
}

Builtin rounding(intrinsic::ID function) {
  return [function](Emitter& e, const Values& arguments) -> Values {
    const Value number = to_number(e, e.first(arguments));
    return number.type.range() ? number : e.number(e.ir.CreateUnaryIntrinsic(function, number.number));
  };
}

/// Like LuaJIT, this gives the later operand when either is NaN.
Builtin extreme(bool greatest) {
  return [greatest](Emitter& e, const Values& arguments) -> Values {
    const auto pick = [&](const Value& a, const Value& b) {
      llvm::Value* keeps =
          greatest ? e.ir.CreateFCmpOGT(a.number, b.number) : e.ir.CreateFCmpOLT(a.number, b.number);
      llvm::Value* number = e.ir.CreateSelect(keeps, a.number, b.number);
      if (!a.type.range() || !b.type.range()) return e.number(number);
      const auto end = [&](std::int64_t x, std::int64_t y) {
        return greatest ? std::max(x, y) : std::min(x, y);
      };
      const Range range{end(a.type.range()->low, b.type.range()->low),
                        end(a.type.range()->high, b.type.range()->high)};
      return e.number(
          number, range,
          e.ir.CreateBinaryIntrinsic(greatest ? intrinsic::smax : intrinsic::smin, a.integer, b.integer));
    };
    return fold_arguments(e, arguments, [&](const Value& argument) { return to_number(e, argument); }, pick);
  };
}

Values logarithm(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  llvm::Value* number = real_argument(e, arguments, 0);
  const auto to_base = [&]() -> Values {
    llvm::Value* scale =
        ir.CreateFDiv(e.real(1), ir.CreateUnaryIntrinsic(intrinsic::log2, real_argument(e, arguments, 1)));
    return e.number(ir.CreateFMul(ir.CreateUnaryIntrinsic(intrinsic::log2, number), scale));
  };
  return e.branch(ir.CreateICmpUGT(e.count(arguments), ir.getInt32(1)), to_base,
                  [&]() -> Values { return e.number(ir.CreateUnaryIntrinsic(intrinsic::log, number)); });
}

Values whole_and_fraction(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  llvm::Value* number = real_argument(e, arguments, 0);
  llvm::Value* whole = ir.CreateUnaryIntrinsic(intrinsic::trunc, number);
  llvm::Value* fraction =
      ir.CreateSelect(ir.CreateFCmpOEQ(number, whole), e.real(0), ir.CreateFSub(number, whole));
  return {e.number(whole), e.number(ir.CreateCopySign(fraction, number))};
}

Values mantissa_and_exponent(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  llvm::Value* both = ir.CreateIntrinsic(intrinsic::frexp, {ir.getDoubleTy(), ir.getInt32Ty()},
                                         {real_argument(e, arguments, 0)});
  return {e.number(ir.CreateExtractValue(both, 0)), e.whole(ir.CreateExtractValue(both, 1), int32_range)};
}

Values scale_by_power_of_two(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  llvm::Value* number = real_argument(e, arguments, 0);
  llvm::Value* exponent = real_argument(e, arguments, 1);
  llvm::Value* whole =
      ir.CreateIntrinsic(intrinsic::fptosi_sat, {ir.getInt32Ty(), ir.getDoubleTy()}, {exponent});
  return e.number(
      ir.CreateSelect(ir.CreateFCmpUNO(exponent, exponent), exponent, ir.CreateLdexp(number, whole)));
}

Values remainder(Emitter& e, const Values& arguments) {
  llvm::Value* left = real_argument(e, arguments, 0);
  return e.number(e.ir.CreateFRem(left, real_argument(e, arguments, 1)));
}

}  // namespace

Builtins math_library() {
  return {
      {"math.abs", unary(intrinsic::fabs)},
      {"math.acos", unary(intrinsic::acos)},
      {"math.asin", unary(intrinsic::asin)},
      {"math.atan", unary(intrinsic::atan)},
      {"math.atan2", binary(intrinsic::atan2)},
      {"math.ceil", rounding(intrinsic::ceil)},
      {"math.cos", unary(intrinsic::cos)},
      {"math.cosh", unary(intrinsic::cosh)},
      {"math.exp", unary(intrinsic::exp)},
      {"math.floor", rounding(intrinsic::floor)},
      {"math.fmod", remainder},
      {"math.frexp", mantissa_and_exponent},
      {"math.ldexp", scale_by_power_of_two},
      {"math.log", logarithm},
      {"math.log10", unary(intrinsic::log10)},
      {"math.max", extreme(true)},
      {"math.min", extreme(false)},
      {"math.modf", whole_and_fraction},
      {"math.pow", binary(intrinsic::pow)},
      {"math.sin", unary(intrinsic::sin)},
      {"math.sinh", unary(intrinsic::sinh)},
      {"math.sqrt", unary(intrinsic::sqrt)},
      {"math.tan", unary(intrinsic::tan)},
      {"math.tanh", unary(intrinsic::tanh)},
  };
}

}  // namespace ferry::lua
