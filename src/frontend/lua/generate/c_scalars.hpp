// The FFI's values, and the conversions between them. A scalar keeps its bits in a value's number. A pointer,
// an array or a struct keeps its address in the object, and one of variable length its size in the number.
#pragma once

#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {

constexpr const char* unsupported_type =
    "complex numbers, vectors, bit-fields, long double and variadic functions of the FFI are not compiled; "
    "use "
    "plain fields";

bool is_scalar(const CType& type);
llvm::Type* scalar_type(Emitter& e, const CType& type);

/// Emits `action` for each type of cdata and each Lua type.
Values each_sort(Emitter& e, const Value& value, llvm::function_ref<Values(const Value&)> action);
/// Null unless the value, which is of one sort, is cdata.
const CType* type_of(Emitter& e, const Value& value);
bool is_numeric(Emitter& e, const Value& value);
bool is_address(Emitter& e, const Value& value);

Value box(Emitter& e, const CType& type, llvm::Value* scalar);
llvm::Value* unbox(Emitter& e, const CType& type, const Value& value);
/// What Lua sees of a C scalar.
Value to_lua(Emitter& e, const CType& type, llvm::Value* scalar);
/// Converts any value to cdata of a scalar type. A cast also converts between pointers and integers.
Value convert(Emitter& e, const CType& type, const Value& value, bool cast = false);

Value cdata_literal(Emitter& e, const Prototype::Constant& constant);
Value integer64(Emitter& e, llvm::Value* bits, bool is_unsigned);
bool is_integer64(Emitter& e, const Value& value);
bool is_unsigned64(Emitter& e, const Value& value);
llvm::Value* to_integer64(Emitter& e, const Value& value, bool is_unsigned);
/// Nil unless it is arithmetic. The value may be of several types.
Value cdata_to_number(Emitter& e, const Value& value);

}  // namespace ferry::lua
