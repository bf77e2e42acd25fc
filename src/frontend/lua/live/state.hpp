// A live LuaJIT state, as the compiler reads it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frontend/lua/live/bytecode.hpp"

struct lua_State;

namespace ferry::lua {

/// Keeps a Lua value alive. The default one is nil.
class Live {
 public:
  Live() = default;
  /// Takes the value off the top of the stack.
  explicit Live(lua_State* state);
  explicit Live(const Literal& literal);

  void push(lua_State* state) const;

  /// One of the LUA_T constants.
  int type() const { return type_; }
  /// The value of a boolean, a number or a string.
  const Literal& literal() const { return literal_; }
  double number() const { return std::get<double>(literal_); }
  const std::string& string() const { return std::get<std::string>(literal_); }
  bool is_nil() const { return type_ == 0; }
  /// Tells objects apart. For cdata, it is where the contents lie.
  const void* identity() const { return identity_; }

 private:
  int type_ = 0;
  Literal literal_;
  const void* identity_ = nullptr;
  std::shared_ptr<const int> reference_;
};

constexpr int cdata_type = 10;  // LuaJIT's headers have no name for it

struct CallResult {
  std::vector<Live> values;
  std::optional<std::string> error;

  Live first() const { return values.empty() ? Live() : values.front(); }
};

/// No two threads may use a state at once.
class State {
 public:
  /// A new state with the standard libraries.
  State();
  /// Borrows a thread of the host program's state.
  explicit State(lua_State* borrowed);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  lua_State* get() const { return state_; }
  Live globals() const;

  /// Runs source text. A failure is thrown with LuaJIT's message.
  CallResult run(std::string_view text, const std::string& chunk_name, std::span<const Live> arguments = {});
  CallResult call(const Live& function, std::span<const Live> arguments);
  /// Calls a function of inspect.lua.
  CallResult inspect(const char* function, const std::vector<Live>& arguments);

  Live raw_get(const Live& table, const Live& key) const;
  void raw_set(const Live& table, const Live& key, const Live& value) const;
  std::vector<std::pair<Live, Live>> entries(const Live& table) const;
  int length(const Live& table) const;
  Live metatable(const Live& value) const;

  /// Null unless the function is written in Lua. Closures of the same code share one.
  const Prototype* prototype(const Live& function);
  /// `index` may be the prototype's environment_index().
  Live upvalue(const Live& function, int index) const;
  /// Such as "math.sin". Empty unless the function is LuaJIT's own, or ferry's.
  std::string builtin_name(const Live& function);
  /// The function of prelude.lua that stands in for a built-in, or nil.
  Live stand_in(const std::string& name) const { return raw_get(prelude_, Live(name)); }

 private:
  void prepare();

  std::unique_ptr<lua_State, void (*)(lua_State*)> owned_;
  lua_State* state_;
  Live inspect_;
  Live prelude_;
  std::map<int, std::string> builtin_names_;
  std::map<std::string, std::unique_ptr<Prototype>> prototypes_;  // by their dumps
};

}  // namespace ferry::lua
