// The FFI's operations.
//
// Operands here are each of one sort: one type of cdata, or one Lua type. Where a result is optional, none
// means that the FFI leaves the operation to metamethods, and that nothing was emitted.
#pragma once

#include "frontend/lua/generate/c_scalars.hpp"
#include "frontend/lua/generate/operators.hpp"

namespace ferry::lua {

std::optional<Value> cdata_arithmetic(Emitter& e, Arithmetic operation, const Value& left,
                                      const Value& right);
std::optional<Value> compare_cdata(Emitter& e, Comparison comparison, const Value& left, const Value& right);
std::optional<Value> index_cdata(Emitter& e, const Value& object, const Value& key);
bool assign_cdata(Emitter& e, const Value& object, const Value& key, const Value& value);
std::optional<Values> call_cdata(Emitter& e, const Value& callee, const Values& arguments);

/// As ffi.new.
Value construct(Emitter& e, const CType& type, const Values& arguments);
/// The size of a type of variable length with that many elements.
llvm::Value* variable_size(Emitter& e, const CType& type, const Value& count);

}  // namespace ferry::lua
