// The native half of require("ferry"). ferry.lua checks the arguments before they get here.
//
// Each launch reads the function's upvalues and tables afresh, and infers its types again. The code that
// results is the same unless a type has changed, so it serves as the key to what has been compiled.
#include <lua.hpp>

#include "frontend/lua/embedded.hpp"
#include "frontend/lua/image.hpp"
#include "frontend/lua/optimise/optimise.hpp"
#include "frontend/lua/program.hpp"

namespace ferry::lua {
namespace {

using Arguments = std::vector<Live>;
using detail::Column;

constexpr std::size_t most_programs = 64;

/// Carries a failure to the launching thread, the only one that may enter the state.
struct Stopped : std::exception {
  explicit Stopped(Failure failure) : failure(std::move(failure)) {}

  Failure failure;
};

class Module {
 public:
  explicit Module(lua_State* thread) : state_(thread) {}

  State& state() { return state_; }

  /// (array) gives its length, or nil for a pointer.
  Arguments length(const Arguments& arguments) {
    CTypes ctypes(state_);
    const CType& type = *ctypes.of(arguments[0]);
    if (!type.is_indexable())
      throw Error(Cause::usage, "ferry: cdata that map reads must be an array or a pointer");
    const Live size = state_.inspect("size", {arguments[0]}).first();
    if (type.kind == CType::pointer || size.is_nil()) return {};
    return {Live(size.number() / type.element->size)};
  }

  /// (f, options, count, the user's function, a maker of arrays) gives an array.
  Arguments map(const Arguments& arguments) {
    Interface interface = by_index(std::nullopt);
    interface.origin = state_.prototype(arguments[3]);
    Live output;
    with_program(arguments[0], interface, [&](const Program& program) {
      const detail::Shape shape = program.result();
      const Live element(std::string(shape.kind == detail::Shape::boolean ? "bool" : "double"));
      const CallResult made = state_.call(arguments[4], Arguments{element, arguments[2]});
      if (made.error) throw Error(Cause::environment, "ferry: no room for the results: " + *made.error);
      output = made.first();
      const Column column{const_cast<void*>(output.identity()), shape.size, shape.alignment, Column::write};
      detail::launch({count(arguments), program.body(), nullptr, &column, 1}, options(arguments));
    });
    return {output};
  }

  /// (f, options, count)
  Arguments for_each(const Arguments& arguments) {
    with_program(arguments[0], by_index(detail::shape_of<void>()), [&](const Program& program) {
      detail::launch({count(arguments), program.body(), nullptr}, options(arguments));
    });
    return {};
  }

 private:
  static Interface by_index(std::optional<detail::Shape> result) {
    return {{detail::shape_of<std::size_t>()}, result, true};
  }

  static std::size_t count(const Arguments& arguments) {
    return static_cast<std::size_t>(arguments[2].number());
  }

  Live option(const Arguments& arguments, const std::string& name) const {
    return state_.raw_get(arguments[1], Live(name));
  }

  Options options(const Arguments& arguments) const {
    Options result;
    if (const Live device = option(arguments, "device"); !device.is_nil()) result.device = device.string();
    if (const Live threads = option(arguments, "threads"); !threads.is_nil()) {
      result.threads = static_cast<unsigned>(std::min<double>(threads.number(), UINT16_MAX));
    }
    result.verbose = option(arguments, "verbose").literal() == Literal(true);
    return result;
  }

  void with_program(const Live& function, const Interface& interface,
                    const std::function<void(const Program&)>& run) {
    World world;
    Snapshot snapshot(state_, world, false);
    Generated generated = translate(snapshot, function, interface);
    std::pair key(to_bitcode(*generated.module), generated.sites);
    if (programs_.size() >= most_programs && !programs_.contains(key)) programs_.clear();
    std::unique_ptr<Program>& program = programs_[std::move(key)];
    if (!program) {
      program = std::make_unique<Program>(std::move(generated), interface,
                                          [](const Failure& failure) { throw Stopped(failure); });
    }
    ImageMemory memory;
    program->attach(memory.build(snapshot));
    try {
      run(*program);
    } catch (const Stopped& stopped) {
      const Failure& failure = stopped.failure;
      const Error error = explain(state_, function, interface, failure);
      if (!interface.takes_index || !failure.inputs) throw Error(error);
      throw Error(error.cause(), error.what(), static_cast<std::size_t>(failure.inputs->front()) - 1);
    }
    memory.write_back(state_);
  }

  State state_;
  std::map<std::pair<std::string, std::vector<Site>>, std::unique_ptr<Program>> programs_;
};

/// Gives nil and the results, or a message and the number of the item that failed.
template <Arguments (Module::*Method)(const Arguments&)>
int call_method(lua_State* caller) {
  Module& module = **static_cast<Module**>(lua_touserdata(caller, lua_upvalueindex(1)));
  lua_State* thread = module.state().get();
  Arguments arguments(lua_gettop(caller));
  for (auto argument = arguments.rbegin(); argument != arguments.rend(); ++argument) {
    lua_xmove(caller, thread, 1);
    *argument = Live(thread);
  }
  Arguments results;
  try {
    results = (module.*Method)(arguments);
    results.emplace(results.begin());
  } catch (const std::exception& problem) {
    results = {Live(std::string(problem.what()))};
    const auto* error = dynamic_cast<const Error*>(&problem);
    if (error && error->item()) results.emplace_back(static_cast<double>(*error->item() + 1));
  }
  for (const Live& result : results) result.push(caller);
  return static_cast<int>(results.size());
}

int destroy(lua_State* caller) {
  delete *static_cast<Module**>(lua_touserdata(caller, 1));
  return 0;
}

/// Pushes a userdata that owns a Module, which works on a thread of its own, since a caller's may die.
bool push_module(lua_State* caller) {
  lua_State* thread = lua_newthread(caller);
  luaL_ref(caller, LUA_REGISTRYINDEX);
  auto** holder = static_cast<Module**>(lua_newuserdata(caller, sizeof(Module*)));
  try {
    *holder = new Module(thread);
  } catch (const std::exception& problem) {
    lua_pushfstring(caller, "ferry needs LuaJIT 2.1: %s", problem.what());
    return false;
  }
  lua_newtable(caller);
  lua_pushcfunction(caller, destroy);
  lua_setfield(caller, -2, "__gc");
  lua_setmetatable(caller, -2);
  return true;
}

int open_module(lua_State* caller) {
  constexpr luaL_Reg methods[] = {{"length", call_method<&Module::length>},
                                  {"map", call_method<&Module::map>},
                                  {"for_each", call_method<&Module::for_each>},
                                  {}};
  if (luaL_loadbuffer(caller, module_source.data(), module_source.size(), "=ferry") != 0)
    return lua_error(caller);
  lua_newtable(caller);
  if (!push_module(caller)) return lua_error(caller);
  luaL_setfuncs(caller, methods, 1);
  lua_pushstring(caller, internal_chunk);
  lua_setfield(caller, -2, "internal_chunk");
  lua_pushnumber(caller, most_items);
  lua_setfield(caller, -2, "most_items");
  lua_call(caller, 1, 1);
  return 1;
}

}  // namespace
}  // namespace ferry::lua

extern "C" int luaopen_ferry(lua_State* caller) { return ferry::lua::open_module(caller); }
