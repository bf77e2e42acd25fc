// Reads and writes the parts of tables, closures and cells. No metamethod is consulted.
#pragma once

#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {

constexpr const char* shared_write_remedy =
    "items run in parallel, so keep what changes in a local, in a table made inside the function, or in an "
    "FFI array";

/// Every field and element starts as nil. The caller must set `initialised` before anything reads them.
Value new_object(Emitter& e, Tag tag, const std::vector<int>& initialised);

Value get_field(Emitter& e, const Value& holder, int field);
void set_field(Emitter& e, const Value& holder, int field, const Value& value);

Value raw_get(Emitter& e, const Value& table, const Value& key);
void raw_set(Emitter& e, const Value& table, const Value& key, const Value& value);
Value raw_length(Emitter& e, const Value& table);
/// Makes `length` the border that `#` finds first, though there may be holes below it.
void suggest_length(Emitter& e, const Value& table, llvm::Value* length);
/// Bounds the run of elements that starts at index 1.
Range length_range(Emitter& e, const Value& table);
/// As Lua's `next`.
Values next_entry(Emitter& e, const Value& table, const Value& key);

}  // namespace ferry::lua
