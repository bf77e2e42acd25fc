// LuaJIT's built-in functions.
#pragma once

#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {

/// `name` is empty for a C function that is not LuaJIT's own. What is not compiled is refused.
Values call_builtin(Emitter& e, const std::string& name, const Values& arguments);

using Builtin = std::function<Values(Emitter&, const Values&)>;
using Builtins = std::map<std::string, Builtin>;

// Each library lists the functions that are compiled.
Builtins base_library();
Builtins math_library();
Builtins bit_library();
Builtins string_library();
Builtins format_library();
Builtins pattern_library();
Builtins table_library();
Builtins ffi_library();
Builtins ferry_library();

/// Calls the function of that name in live/prelude.lua.
Values call_prelude(Emitter& e, const std::string& name, const Values& arguments);

/// Raises an error if there are fewer arguments.
void require_count(Emitter& e, const Values& arguments, std::size_t least);
/// A number that is truncated, as an index or a count is. As in LuaJIT, one beyond 32 bits becomes -2^31.
Value whole_argument(Emitter& e, const Value& argument);
Value or_default(Emitter& e, const Value& argument, const Value& otherwise);
/// Combines all the arguments from left to right. There must be one at least.
Value fold_arguments(Emitter& e, const Values& arguments, llvm::function_ref<Value(const Value&)> convert,
                     llvm::function_ref<Value(const Value&, const Value&)> combine);

}  // namespace ferry::lua
