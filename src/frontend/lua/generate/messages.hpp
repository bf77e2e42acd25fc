// The errors that Lua's operators and built-in functions raise, in LuaJIT's words.
#pragma once

#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {

/// Which of the current instruction's operands a value is.
enum class Operand { first, second, neither };

/// As in "attempt to index local 'x' (a nil value)".
Values raise_attempt(Emitter& e, const std::string& action, const Value& value, Operand operand);
Values raise_bad_order(Emitter& e, const Value& left, const Value& right);
/// As in "bad argument #1 to 'char' (invalid value)".
Values raise_bad_argument(Emitter& e, int position, const std::string& problem);
/// The same, for a value that is not of the type of that name.
Values raise_bad_type(Emitter& e, const Value& argument, const std::string& expected);

/// The "FILE:LINE: " that `error` puts before a message at that level. It is partial where that is uncertain.
Value error_prefix(Emitter& e, int level);

}  // namespace ferry::lua
