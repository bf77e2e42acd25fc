// These work on 32 bits, or on 64 when an operand is cdata.
#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/cdata.hpp"
#include "frontend/lua/generate/strings.hpp"

namespace ferry::lua {
namespace {

using Operation = std::function<llvm::Value*(llvm::IRBuilder<>&, llvm::Value*, llvm::Value*)>;

bool is_wide(Emitter& e, const Value& operand) { return e.sample(operand).kind == Kind::cdata; }

/// Emits `action` for each type of cdata, and once for a number.
Value each_width(Emitter& e, const Value& argument, llvm::function_ref<Value(const Value&)> action) {
  const auto width = [&](Tag tag) { return e.world[tag].kind == Kind::cdata ? tag : 0; };
  return e.first(e.dispatch(argument, width, [&](const Value& group) -> Values {
    return action(is_wide(e, group) ? group : to_number(e, group));
  }));
}

llvm::Value* low_bits(Emitter& e, const Value& operand) {
  auto& ir = e.ir;
  if (is_wide(e, operand)) return ir.CreateTrunc(to_integer64(e, operand, false), ir.getInt32Ty());
  if (operand.type.range()) return ir.CreateTrunc(operand.integer, ir.getInt32Ty());
  // As in LuaJIT, adding 2^52 + 2^51 rounds the number and leaves it in the low bits.
  llvm::Value* shifted = ir.CreateFAdd(operand.number, e.real(0x1.8p52));
  return ir.CreateTrunc(ir.CreateBitCast(shifted, ir.getInt64Ty()), ir.getInt32Ty());
}

Builtin bitwise(llvm::Instruction::BinaryOps operation) {
  return [operation](Emitter& e, const Values& arguments) -> Values {
    const auto apply = [&](const Value& a, const Value& b) {
      if (is_wide(e, a) || is_wide(e, b)) {
        const bool is_unsigned = is_unsigned64(e, a) || is_unsigned64(e, b);
        llvm::Value* left = to_integer64(e, a, is_unsigned);
        return integer64(e, e.ir.CreateBinOp(operation, left, to_integer64(e, b, is_unsigned)), is_unsigned);
      }
      Range range = int32_range;
      for (const std::optional<Range>& mask : {a.type.range(), b.type.range()}) {
        if (operation == llvm::Instruction::And && mask && mask->within({0, range.high}))
          range = {0, mask->high};
      }
      llvm::Value* left = low_bits(e, a);
      return e.whole(e.ir.CreateBinOp(operation, left, low_bits(e, b)), range);
    };
    const auto combine = [&](const Value& left, const Value& right) {
      return each_width(e, left, [&](const Value& a) {
        return each_width(e, right, [&](const Value& b) { return apply(a, b); });
      });
    };
    // One cdata anywhere makes every step wide, so the first operand meets those before any other.
    Values ordered = arguments;
    std::partition(ordered.items.begin(), ordered.items.begin() + ordered.least,
                   [&](const Value& argument) { return is_wide(e, argument); });
    const Value result = fold_arguments(e, ordered, [](const Value& argument) { return argument; }, combine);
    return arguments.least > 1 ? result
                               : combine(result, e.literal(operation == llvm::Instruction::And ? -1.0 : 0.0));
  };
}

/// `operation` takes the bits and a count, which is less than their width.
Builtin shifting(const Operation& operation, bool counted = true) {
  return [=](Emitter& e, const Values& arguments) -> Values {
    auto& ir = e.ir;
    const Value count =
        each_width(e, counted ? e.at(arguments, 1) : e.literal(0.0),
                   [&](const Value& operand) { return e.whole(low_bits(e, operand), int32_range); });
    return each_width(e, e.first(arguments), [&](const Value& operand) {
      if (!is_wide(e, operand)) {
        llvm::Value* bits = low_bits(e, operand);
        return e.whole(operation(ir, bits, ir.CreateAnd(low_bits(e, count), 31)), int32_range);
      }
      const bool is_unsigned = is_unsigned64(e, operand);
      llvm::Value* bits = to_integer64(e, operand, is_unsigned);
      return integer64(e, operation(ir, bits, ir.CreateAnd(count.integer, 63)), is_unsigned);
    });
  };
}

Builtin shift(llvm::Instruction::BinaryOps operation) {
  return shifting([=](auto& ir, llvm::Value* bits, llvm::Value* count) {
    return ir.CreateBinOp(operation, bits, count);
  });
}

Builtin rotation(llvm::Intrinsic::ID funnel) {
  return shifting([=](auto& ir, llvm::Value* bits, llvm::Value* count) {
    return ir.CreateIntrinsic(funnel, {bits->getType()}, {bits, bits, count});
  });
}

Values hexadecimal(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  return each_width(e, e.first(arguments), [&](const Value& operand) {
    const auto given = [&]() -> Values {
      return each_width(e, e.at(arguments, 1),
                        [&](const Value& count) { return e.whole(low_bits(e, count), int32_range); });
    };
    const bool wide = is_wide(e, operand);
    const Value digits = e.first(e.branch(ir.CreateICmpUGT(e.count(arguments), ir.getInt32(1)), given,
                                          [&]() -> Values { return e.literal(wide ? 16.0 : 8.0); }));
    llvm::Value* bits =
        wide ? to_integer64(e, operand, true) : ir.CreateZExt(low_bits(e, operand), ir.getInt64Ty());
    return make_string(e, "hexadecimal", {bits, ir.CreateTrunc(digits.integer, ir.getInt32Ty())});
  });
}

}  // namespace

Builtins bit_library() {
  return {
      {"bit.arshift", shift(llvm::Instruction::AShr)},
      {"bit.band", bitwise(llvm::Instruction::And)},
      {"bit.bnot",
       shifting([](auto& ir, llvm::Value* bits, llvm::Value*) { return ir.CreateNot(bits); }, false)},
      {"bit.bor", bitwise(llvm::Instruction::Or)},
      {"bit.bswap",
       shifting([](auto& ir, llvm::Value* bits,
                   llvm::Value*) { return ir.CreateUnaryIntrinsic(llvm::Intrinsic::bswap, bits); },
                false)},
      {"bit.bxor", bitwise(llvm::Instruction::Xor)},
      {"bit.lshift", shift(llvm::Instruction::Shl)},
      {"bit.rol", rotation(llvm::Intrinsic::fshl)},
      {"bit.ror", rotation(llvm::Intrinsic::fshr)},
      {"bit.rshift", shift(llvm::Instruction::LShr)},
      {"bit.tobit",
       [](Emitter& e, const Values& arguments) -> Values {
         return each_width(e, e.first(arguments),
                           [&](const Value& operand) { return e.whole(low_bits(e, operand), int32_range); });
       }},
      {"bit.tohex", hexadecimal},
  };
}

}  // namespace ferry::lua
