// Lua's operators, with their coercions and metamethods.
#pragma once

#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {

/// The first five are in the order of LuaJIT's opcodes.
enum class Arithmetic { add, subtract, multiply, divide, modulo, power, negate };
enum class Comparison { equal, less, less_or_equal };

/// `negate` takes its operand twice.
Value arithmetic(Emitter& e, Arithmetic operation, const Value& left, const Value& right);
llvm::Value* compare(Emitter& e, Comparison comparison, const Value& left, const Value& right);
llvm::Value* raw_equal(Emitter& e, const Value& left, const Value& right);
Value concatenate(Emitter& e, const Value& left, const Value& right);
Value length(Emitter& e, const Value& value);

Value index(Emitter& e, const Value& object, const Value& key);
void assign(Emitter& e, const Value& object, const Value& key, const Value& value);

/// Raises an error unless the value has the type of that name.
Value expect(Emitter& e, const Value& value, const std::string& type);
Value metatable_of(Emitter& e, const Value& value);
Value metamethod(Emitter& e, const Value& value, const std::string& name);

}  // namespace ferry::lua
