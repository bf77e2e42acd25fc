// Strings, and the conversions between them and numbers.
#pragma once

#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {

/// Stops the item if the string is partial.
void require_known(Emitter& e, const Value& string);
/// The same for the answer of a run-time function.
void require_known(Emitter& e, llvm::Value* answer);
llvm::Value* same_string(Emitter& e, const Value& left, const Value& right);
/// An i32 that is negative, zero or positive.
llvm::Value* string_order(Emitter& e, const Value& left, const Value& right);
Value string_length(Emitter& e, const Value& string);

llvm::Value* string_bytes(Emitter& e, llvm::Value* string);
/// Calls a run-time function that takes the arena, and then these.
Value make_string(Emitter& e, const std::string& function, std::vector<llvm::Value*> arguments);

/// The positions are whole numbers of 32 bits.
Value substring(Emitter& e, const Value& string, const Value& first, const Value& last);
/// The operands are strings or numbers.
Value join(Emitter& e, const Value& left, const Value& right);
/// Raises an error unless the value is a string or a number.
Value to_string(Emitter& e, const Value& value);
/// A number, or nil if the string does not spell one.
Value parse_number(Emitter& e, const Value& string);
/// Raises an error unless the value is a number or spells one.
Value to_number(Emitter& e, const Value& value);
Value to_number(Emitter& e, const Value& value, llvm::function_ref<Values(const Value&)> fail);

/// The value, if it is the same nil, boolean, number or string in every run.
std::optional<Literal> known_literal(Emitter& e, const Value& value);

}  // namespace ferry::lua
