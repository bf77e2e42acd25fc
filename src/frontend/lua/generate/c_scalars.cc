#include "frontend/lua/generate/c_scalars.hpp"

#include <cmath>

namespace ferry::lua {
namespace {

/// As x86-64 converts: what does not fit becomes the lowest value.
llvm::Value* truncate(Emitter& e, llvm::Value* real, unsigned width) {
  auto& ir = e.ir;
  llvm::Value* fits = ir.CreateFCmpOLT(ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, real),
                                       e.real(std::ldexp(1, static_cast<int>(width) - 1)));
  return ir.CreateSelect(fits, ir.CreateFPToSI(real, ir.getIntNTy(width)),
                         ir.getInt(llvm::APInt::getSignedMinValue(width)));
}

llvm::Value* convert_real(Emitter& e, const CType& to, llvm::Value* real) {
  auto& ir = e.ir;
  llvm::Type* result = scalar_type(e, to);
  if (to.kind == CType::floating) return ir.CreateFPCast(real, result);
  if (to.kind == CType::boolean) return ir.CreateZExt(ir.CreateFCmpUNE(real, e.real(0)), result);
  if (to.size == sizeof(std::uint64_t) && to.is_unsigned) {
    real = ir.CreateSelect(ir.CreateFCmpOGE(real, e.real(0x1p63)), ir.CreateFSub(real, e.real(0x1p64)), real);
  }
  const bool narrow = to.size < sizeof(std::int32_t) || (to.size == sizeof(std::int32_t) && !to.is_unsigned);
  return ir.CreateTrunc(truncate(e, real, narrow ? 32 : 64), result);
}

llvm::Value* convert_integer(Emitter& e, const CType& to, llvm::Value* integer, bool is_unsigned) {
  auto& ir = e.ir;
  llvm::Type* result = scalar_type(e, to);
  if (to.kind == CType::boolean) return ir.CreateZExt(ir.CreateIsNotNull(integer), result);
  if (to.kind == CType::integer) return ir.CreateIntCast(integer, result, !is_unsigned);
  return ir.CreateFPCast(
      is_unsigned ? ir.CreateUIToFP(integer, ir.getDoubleTy()) : ir.CreateSIToFP(integer, ir.getDoubleTy()),
      result);
}

/// Null if LuaJIT has no such conversion.
llvm::Value* convert_to_arithmetic(Emitter& e, const CType& to, const Value& value, bool cast) {
  auto& ir = e.ir;
  if (value.type.is(number_tag)) {
    const bool exact =
        to.kind == CType::integer && value.type.range() && value.type.range()->within(int32_range);
    return exact ? convert_integer(e, to, value.integer, false) : convert_real(e, to, value.number);
  }
  if (e.sample(value).kind == Kind::boolean) return convert_integer(e, to, e.truth(value), true);
  const CType* from = type_of(e, value);
  if (!from) return nullptr;
  llvm::Value* scalar = unbox(e, *from, value);
  if (from->kind == CType::floating) return convert_real(e, to, ir.CreateFPCast(scalar, ir.getDoubleTy()));
  if (from->is_arithmetic()) return convert_integer(e, to, scalar, from->is_unsigned);
  return cast ? convert_integer(e, to, ir.CreatePtrToInt(scalar, ir.getInt64Ty()), true) : nullptr;
}

llvm::Value* convert_to_pointer(Emitter& e, const Value& value, bool cast) {
  if (value.type.is(nil_tag)) return llvm::ConstantPointerNull::get(e.ir.getPtrTy());
  if (is_address(e, value)) return value.object;
  if (e.sample(value).kind == Kind::closure)
    e.refuse("FFI callbacks are not compiled; call the Lua function directly");
  if (e.sample(value).kind == Kind::string) e.refuse("a string is used as a C pointer; use string.byte");
  return cast && is_numeric(e, value) ? e.ir.CreateIntToPtr(to_integer64(e, value, true), e.ir.getPtrTy())
                                      : nullptr;
}

}  // namespace

const CType* type_of(Emitter& e, const Value& value) {
  return e.sample(value).kind == Kind::cdata ? e.sample(value).ctype : nullptr;
}

bool is_numeric(Emitter& e, const Value& value) {
  return value.type.is(number_tag) || (type_of(e, value) && type_of(e, value)->is_arithmetic());
}

bool is_address(Emitter& e, const Value& value) {
  return type_of(e, value) && !type_of(e, value)->is_arithmetic();
}

Values each_sort(Emitter& e, const Value& value, llvm::function_ref<Values(const Value&)> action) {
  return e.dispatch(value, [&](Tag tag) { return std::pair(e.world[tag].kind, e.world[tag].ctype); }, action);
}

llvm::Type* scalar_type(Emitter& e, const CType& type) {
  if (type.kind == CType::floating)
    return type.size == sizeof(float) ? e.ir.getFloatTy() : e.ir.getDoubleTy();
  return type.is_arithmetic() ? static_cast<llvm::Type*>(e.ir.getIntNTy(8 * type.size)) : e.ir.getPtrTy();
}

Value box(Emitter& e, const CType& type, llvm::Value* scalar) {
  auto& ir = e.ir;
  const Tag tag = e.world.named(Kind::cdata, "", &type);
  if (!type.is_arithmetic()) return e.object(tag, scalar);
  Value value = e.object(tag, llvm::ConstantPointerNull::get(ir.getPtrTy()));
  if (type.size < sizeof(double))
    scalar = ir.CreateZExt(ir.CreateBitCast(scalar, ir.getIntNTy(8 * type.size)), ir.getInt64Ty());
  value.number = ir.CreateBitCast(scalar, ir.getDoubleTy());
  return value;
}

llvm::Value* unbox(Emitter& e, const CType& type, const Value& value) {
  auto& ir = e.ir;
  if (!type.is_arithmetic()) return value.object;
  llvm::Value* bits = value.number;
  if (type.size < sizeof(double))
    bits = ir.CreateTrunc(ir.CreateBitCast(bits, ir.getInt64Ty()), ir.getIntNTy(8 * type.size));
  return ir.CreateBitCast(bits, scalar_type(e, type));
}

Value to_lua(Emitter& e, const CType& type, llvm::Value* scalar) {
  auto& ir = e.ir;
  if (type.kind == CType::boolean) return e.boolean(ir.CreateIsNotNull(scalar));
  if (type.kind == CType::floating) return e.number(ir.CreateFPCast(scalar, ir.getDoubleTy()));
  if (type.kind != CType::integer || type.size == sizeof(std::int64_t)) return box(e, type, scalar);
  const std::int64_t count = std::int64_t{1} << 8 * type.size;
  return e.whole(ir.CreateIntCast(scalar, ir.getInt64Ty(), !type.is_unsigned),
                 type.is_unsigned ? Range{0, count - 1} : Range{-count / 2, count / 2 - 1});
}

bool is_scalar(const CType& type) { return type.is_arithmetic() || type.kind == CType::pointer; }

Value cdata_literal(Emitter& e, const Prototype::Constant& constant) {
  const auto* integer = std::get_if<IntegerLiteral>(&constant);
  return integer ? integer64(e, e.ir.getInt64(integer->bits), integer->is_unsigned)
                 : e.first(e.refuse(unsupported_type));
}

Value integer64(Emitter& e, llvm::Value* bits, bool is_unsigned) {
  return box(e, *e.snapshot.ctypes.integer64(is_unsigned), bits);
}

bool is_integer64(Emitter& e, const Value& value) {
  return type_of(e, value) && type_of(e, value)->is_integer64();
}

bool is_unsigned64(Emitter& e, const Value& value) {
  return is_integer64(e, value) && type_of(e, value)->is_unsigned;
}

llvm::Value* to_integer64(Emitter& e, const Value& value, bool is_unsigned) {
  const CType& type = *e.snapshot.ctypes.integer64(is_unsigned);
  return unbox(e, type, convert(e, type, value));
}

Value cdata_to_number(Emitter& e, const Value& value) {
  return e.first(each_sort(e, value, [&](const Value& one) -> Values {
    if (type_of(e, one)->kind == CType::unsupported) return e.refuse(unsupported_type);
    return is_numeric(e, one) ? e.number(convert(e, *e.snapshot.ctypes.declared("double"), one).number)
                              : e.nil();
  }));
}

Value convert(Emitter& e, const CType& type, const Value& value, bool cast) {
  if (!is_scalar(type)) return e.first(e.refuse(unsupported_type));
  return e.first(each_sort(e, value, [&](const Value& one) -> Values {
    if (type.kind == CType::integer && e.sample(one).kind == Kind::string) {
      return e.give_up("a string names a constant of an enum; use ffi.C.NAME");
    }
    llvm::Value* scalar =
        type.is_arithmetic() ? convert_to_arithmetic(e, type, one, cast) : convert_to_pointer(e, one, cast);
    return scalar ? box(e, type, scalar) : e.raise("cannot convert the value to that C type");
  }));
}

}  // namespace ferry::lua
