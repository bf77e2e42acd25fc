#include "frontend/lua/live/state.hpp"

#include <fmt/format.h>
#include <lua.hpp>

#include "ferry/error.hpp"
#include "frontend/lua/embedded.hpp"

namespace ferry::lua {

Live::Live(lua_State* state) : type_(lua_type(state, -1)) {
  if (type_ == LUA_TBOOLEAN) {
    literal_ = lua_toboolean(state, -1) != 0;
  } else if (type_ == LUA_TNUMBER) {
    literal_ = lua_tonumber(state, -1);
  } else if (type_ == LUA_TSTRING) {
    literal_ = std::string(lua_tostring(state, -1), lua_objlen(state, -1));
  } else if (type_ != LUA_TNIL) {
    identity_ = lua_topointer(state, -1);
    reference_.reset(new int(luaL_ref(state, LUA_REGISTRYINDEX)), [state](const int* reference) {
      luaL_unref(state, LUA_REGISTRYINDEX, *reference);
      delete reference;
    });
    return;
  }
  lua_pop(state, 1);
}

Live::Live(const Literal& literal) : literal_(literal) {
  constexpr int types[] = {LUA_TNIL, LUA_TBOOLEAN, LUA_TNUMBER, LUA_TSTRING};
  type_ = types[literal.index()];
}

void Live::push(lua_State* state) const {
  switch (type_) {
    case LUA_TNIL: return lua_pushnil(state);
    case LUA_TBOOLEAN: return lua_pushboolean(state, std::get<bool>(literal_));
    case LUA_TNUMBER: return lua_pushnumber(state, number());
    case LUA_TSTRING: return lua_pushlstring(state, string().data(), string().size());
    default: return lua_rawgeti(state, LUA_REGISTRYINDEX, *reference_);
  }
}

State::State() : owned_(luaL_newstate(), lua_close), state_(owned_.get()) {
  if (!state_) throw Error(Cause::environment, "there is no memory for a Lua state");
  luaL_openlibs(state_);
  prepare();
  for (const auto& [id, name] : entries(inspect("builtin_names", {}).first())) {
    builtin_names_[static_cast<int>(id.number())] = name.string();
  }
}

State::State(lua_State* borrowed)
    : owned_(nullptr, lua_close), state_(borrowed), builtin_names_(State().builtin_names_) {
  prepare();
}

State::~State() = default;

void State::prepare() {
  inspect_ = run(inspect_source, internal_chunk).first();
  const Live make_builtin = raw_get(inspect_, Live(std::string("make_builtin")));
  prelude_ = run(prelude_source, internal_chunk, std::vector{make_builtin}).first();
  run(nested_source, internal_chunk, std::vector{prelude_, make_builtin});
}

Live State::globals() const {
  lua_pushvalue(state_, LUA_GLOBALSINDEX);
  return Live(state_);
}

CallResult State::run(std::string_view text, const std::string& chunk_name, std::span<const Live> arguments) {
  const bool failed = luaL_loadbufferx(state_, text.data(), text.size(), chunk_name.c_str(), "t") != 0;
  const Live chunk(state_);
  if (failed) throw Error(Cause::code, chunk.string());
  CallResult result = call(chunk, arguments);
  if (result.error) throw Error(Cause::code, *result.error);
  return result;
}

CallResult State::call(const Live& function, std::span<const Live> arguments) {
  const int base = lua_gettop(state_);
  if (!lua_checkstack(state_, static_cast<int>(arguments.size()) + 1)) return {{}, "too many arguments"};
  function.push(state_);
  for (const Live& argument : arguments) argument.push(state_);
  CallResult result;
  if (lua_pcall(state_, static_cast<int>(arguments.size()), LUA_MULTRET, 0) != 0) {
    result.error = lua_isstring(state_, -1)
                       ? lua_tostring(state_, -1)
                       : fmt::format("(error object is a {} value)", luaL_typename(state_, -1));
    lua_pop(state_, 1);
  }
  result.values.resize(lua_gettop(state_) - base);
  for (auto value = result.values.rbegin(); value != result.values.rend(); ++value) *value = Live(state_);
  return result;
}

CallResult State::inspect(const char* function, const std::vector<Live>& arguments) {
  return call(raw_get(inspect_, Live(std::string(function))), arguments);
}

Live State::raw_get(const Live& table, const Live& key) const {
  table.push(state_);
  key.push(state_);
  lua_rawget(state_, -2);
  lua_remove(state_, -2);
  return Live(state_);
}

void State::raw_set(const Live& table, const Live& key, const Live& value) const {
  table.push(state_);
  key.push(state_);
  value.push(state_);
  lua_rawset(state_, -3);
  lua_pop(state_, 1);
}

std::vector<std::pair<Live, Live>> State::entries(const Live& table) const {
  std::vector<std::pair<Live, Live>> result;
  table.push(state_);
  for (lua_pushnil(state_); lua_next(state_, -2) != 0;) {
    Live value(state_);
    lua_pushvalue(state_, -1);
    result.emplace_back(Live(state_), std::move(value));
  }
  lua_pop(state_, 1);
  return result;
}

int State::length(const Live& table) const {
  table.push(state_);
  const std::size_t result = lua_objlen(state_, -1);
  lua_pop(state_, 1);
  return static_cast<int>(result);
}

Live State::metatable(const Live& value) const {
  value.push(state_);
  if (!lua_getmetatable(state_, -1)) lua_pushnil(state_);
  lua_remove(state_, -2);
  return Live(state_);
}

const Prototype* State::prototype(const Live& function) {
  const auto append = [](lua_State*, const void* bytes, std::size_t size, void* text) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
    return 0;
  };
  std::string dump;
  function.push(state_);
  const bool is_lua = lua_dump(state_, append, &dump) == 0;
  lua_pop(state_, 1);
  if (!is_lua) return nullptr;
  std::unique_ptr<Prototype>& known = prototypes_[dump];
  if (!known) known = read_bytecode(dump);
  return known.get();
}

Live State::upvalue(const Live& function, int index) const {
  function.push(state_);
  if (!lua_getupvalue(state_, -1, index + 1)) lua_getfenv(state_, -1);
  lua_remove(state_, -2);
  return Live(state_);
}

std::string State::builtin_name(const Live& function) {
  if (const Live name = inspect("own_name", {function}).first(); !name.is_nil()) return name.string();
  const Live id = inspect("builtin_id", {function}).first();
  const auto found = id.is_nil() ? builtin_names_.end() : builtin_names_.find(static_cast<int>(id.number()));
  return found == builtin_names_.end() ? "" : found->second;
}

}  // namespace ferry::lua
