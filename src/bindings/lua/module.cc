// The native half of require("ferry"). ferry.lua checks the arguments before they get here.
//
// Each launch reads the function's upvalues and tables afresh, and infers its types again. The code that
// results is the same unless a type has changed, so it serves as the key to what has been compiled.
#include <lua.hpp>

#include "algorithms/for_lua.hpp"
#include "ferry/ferry.h"
#include "ferry/integrand.hpp"
#include "frontend/lua/embedded.hpp"
#include "frontend/lua/model/image.hpp"
#include "frontend/lua/optimise/optimise.hpp"
#include "frontend/lua/program/program.hpp"

namespace ferry::lua {
namespace {

using Arguments = std::vector<Live>;
using detail::Column;

constexpr std::size_t most_programs = 64;
constexpr detail::Shape real = detail::shape_of<double>();

/// ferry.lua declares the same layouts.
struct IntegrationTask {
  std::uint32_t dimensions;
  std::uint32_t break_count;
  const double* from;
  const double* to;
  const double* breaks;
  Integral<>* results;
  double* point;
};
static_assert(sizeof(Integral<>) == 40 && offsetof(Integral<>, verdict) == 25);

/// Carries a failure to the launching thread, the only one that may enter the state.
struct Stopped : std::exception {
  Stopped(Failure failure, const Program* program) : failure(std::move(failure)), program(program) {}

  Failure failure;
  const Program* program;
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
      output = new_results(arguments[4], shape, arguments[2]);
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

  /// (f, options, count, a maker of arrays) gives an array that holds the sum.
  Arguments sum(const Arguments& arguments) {
    Live output;
    with_program(arguments[0], terms(), [&](const Program& term) {
      output = new_results(arguments[3], term.result(), Live(1.0));
      with_number(output, term.result(), [&]<class Number>(Number& total) {
        total = algorithms::sum_terms(reinterpret_cast<Number (*)(std::size_t)>(term.address()),
                                      count(arguments), options(arguments));
      });
    });
    return {output};
  }

  /// (f, options, count, a maker of an array that holds the initial value, combine) gives that array.
  Arguments reduce(const Arguments& arguments) {
    Live output;
    with_program(arguments[0], terms(), [&](const Program& term) {
      const detail::Shape shape = term.result();
      output = new_results(arguments[3], shape, Live(1.0));
      const Interface combiner{.parameters = {shape, shape}, .result = shape, .combines = true};
      with_program(arguments[4], combiner, [&](const Program& combine) {
        with_number(output, shape, [&]<class Number>(Number& result) {
          result = algorithms::reduce_terms(
              reinterpret_cast<Number (*)(std::size_t)>(term.address()), count(arguments), result,
              reinterpret_cast<Number (*)(Number, Number)>(combine.address()), options(arguments));
        });
      });
    });
    return {output};
  }

  /// (f, options, count, the user's function, task) fills the task's results. With a count, f takes x and an
  /// item's number.
  Arguments integrate(const Arguments& arguments) {
    const auto& task = *static_cast<const IntegrationTask*>(arguments[4].identity());
    const bool is_batch = !arguments[2].is_nil();
    Interface interface{std::vector(task.dimensions, real), real, false, state_.prototype(arguments[3])};
    if (is_batch) interface.parameters.push_back(detail::shape_of<std::int32_t>());
    detail::LoadedCall call{.dimensions = task.dimensions, .result_size = sizeof(double)};
    for (std::size_t k = 0; k < interface.parameters.size(); ++k)
      call.variables[k] = {call.add_parameter(sizeof(double))};
    std::vector<std::int64_t> rows((is_batch ? count(arguments) : 1) * call.parameter_count);
    for (std::size_t k = 1; is_batch && k < rows.size(); k += 2)
      rows[k] = static_cast<std::int64_t>(k / 2 + 1);
    with_program(arguments[0], interface, [&](const Program& integrand) {
      call.body = integrand.body();
      if (task.dimensions == 1) {
        detail::integrate_rows(call, rows.data(), rows.size() / call.parameter_count,
                               {*task.from, *task.to, task.breaks, task.break_count}, options(arguments),
                               task.results);
      } else {
        *task.results = detail::integrate_box(call, rows.data(), {task.from, task.to, task.dimensions},
                                              options(arguments), task.point);
      }
    });
    return {};
  }

  /// (name, f) has the compiler take f for that built-in.
  Arguments make_builtin(const Arguments& arguments) {
    return state_.inspect("make_builtin", arguments).values;
  }

 private:
  static Interface by_index(std::optional<detail::Shape> result) {
    return {{detail::shape_of<std::size_t>()}, result, true};
  }

  static Interface terms() {
    Interface interface = by_index(std::nullopt);
    interface.combines = true;
    return interface;
  }

  Live new_results(const Live& maker, detail::Shape shape, const Live& length) {
    const std::string element = shape.kind == detail::Shape::boolean          ? "bool"
                                : shape.kind == detail::Shape::floating       ? "double"
                                : shape.kind == detail::Shape::signed_integer ? "int64_t"
                                                                              : "uint64_t";
    const CallResult made = state_.call(maker, Arguments{Live(element), length});
    if (made.error) throw Error(Cause::usage, *made.error);
    return made.first();
  }

  /// Passes on the array's first element.
  static void with_number(const Live& array, detail::Shape shape, const auto& action) {
    void* element = const_cast<void*>(array.identity());
    if (shape.kind == detail::Shape::floating) return action(*static_cast<double*>(element));
    action(*static_cast<std::uint64_t*>(element));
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
    const auto read = [&]<class Number>(const char* name, Number& number, double most) {
      const Live given = option(arguments, name);
      if (!given.is_nil()) number = static_cast<Number>(std::min(given.number(), most));
    };
    read("threads", result.threads, UINT16_MAX);
    read("rel_tol", result.relative_tolerance, detail::infinity);
    read("abs_tol", result.absolute_tolerance, detail::infinity);
    if (!option(arguments, "abs_tol").is_nil())
      result.absolute_tolerance = detail::chosen_tolerance(result.absolute_tolerance);
    read("max_evaluations", result.max_evaluations, 0x1p63);
    read("seed", result.seed, 0x1p63);
    if (const Live method = option(arguments, "method"); !method.is_nil()) {
      result.method = method.string() == "cubature" ? Method::cubature : Method::sampling;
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
    std::shared_ptr<Program>& known = programs_[std::move(key)];
    if (!known) {
      const auto identity = std::make_shared<const Program*>();
      known = std::make_shared<Program>(std::move(generated), interface, [identity](const Failure& failure) {
        throw Stopped(failure, *identity);
      });
      *identity = known.get();
    }
    const std::shared_ptr<Program> program = known;  // `run` may compile others, and so empty the map
    ImageMemory memory;
    program->attach(memory.build(snapshot));
    try {
      run(*program);
    } catch (const Stopped& stopped) {
      if (stopped.program != program.get()) throw;
      const Failure& failure = stopped.failure;
      const Error error = explain(state_, function, failure);
      if (!interface.takes_index || !failure.inputs) throw Error(error);
      throw Error(error.cause(), error.what(), static_cast<std::size_t>(failure.inputs->front()) - 1);
    }
    memory.write_back(state_);
  }

  State state_;
  std::map<std::pair<std::string, std::vector<Site>>, std::shared_ptr<Program>> programs_;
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

/// (seed, stream, block) gives two uniform numbers.
int random_pair(lua_State* caller) {
  const auto word = [&](int index) { return static_cast<std::uint64_t>(lua_tonumber(caller, index)); };
  const ferry_random_bits bits = ferry_random_block(word(1), word(2), word(3));
  lua_pushnumber(caller, ferry_uniform_from_bits(bits.first));
  lua_pushnumber(caller, ferry_uniform_from_bits(bits.second));
  return 2;
}

int describe_verdict(lua_State* caller) {
  lua_pushstring(caller, describe(static_cast<Verdict>(lua_tointeger(caller, 1))));
  return 1;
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
                                  {"sum", call_method<&Module::sum>},
                                  {"reduce", call_method<&Module::reduce>},
                                  {"integrate", call_method<&Module::integrate>},
                                  {"make_builtin", call_method<&Module::make_builtin>},
                                  {"random_pair", random_pair},
                                  {"describe", describe_verdict},
                                  {}};
  if (luaL_loadbuffer(caller, module_source.data(), module_source.size(), internal_chunk) != 0)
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
