#include "frontend/lua/generate/builtins.hpp"

#include <fmt/format.h>

#include "frontend/lua/generate/calls.hpp"
#include "frontend/lua/generate/strings.hpp"

namespace ferry::lua {
namespace {

std::string refusal(const std::string& name) {
  if (name.empty()) {
    return "this calls a C function that needs the interpreter, such as one of a C module; call it when "
           "the file loads, and keep its result";
  }
  const char* remedy = "call it when the file loads, and keep its result";
  if (name == "print" || name.starts_with("io.")) {
    remedy = "items do no input or output; read files when the file loads, and return what you want to see";
  } else if (name.starts_with("coroutine.")) {
    remedy = "use a loop or a closure, or run the coroutine when the file loads";
  } else if (name.starts_with("math.random")) {
    remedy = "all items would share its state; give each a stream with require(\"ferry\").random(seed, item)";
  } else if (name.starts_with("ferry.")) {
    remedy = "inside an item, use a loop";
  }
  return fmt::format("{} is not compiled; {}", name, remedy);
}

/// Has LuaJIT call a string function whose arguments are constants.
std::optional<Values> evaluate(Emitter& e, const std::string& name, const Values& arguments) {
  if ((!name.starts_with("string.") && name != "tonumber") || arguments.count) return std::nullopt;
  std::vector<Live> constants{Live(name)};
  for (const Value& argument : arguments.items) {
    const std::optional<Literal> known = known_literal(e, argument);
    if (!known) return std::nullopt;
    constants.emplace_back(*known);
  }
  const CallResult result = e.snapshot.state.inspect("evaluate", constants);
  if (result.error) return e.raise("bad argument to " + name);
  std::vector<Value> values;
  for (const Live& value : result.values) {
    if (value.identity()) return std::nullopt;
    values.push_back(e.literal(value.literal()));
  }
  return values;
}

}  // namespace

Values call_builtin(Emitter& e, const std::string& name, const Values& arguments) {
  static const Builtins builtins = [] {
    Builtins all;
    for (auto library : {base_library, math_library, bit_library, string_library, ffi_library, ferry_library,
                         pattern_library})
      all.merge(library());
    return all;
  }();
  if (const std::optional<Values> results = evaluate(e, name, arguments)) return *results;
  if (const auto found = builtins.find(name); found != builtins.end()) return found->second(e, arguments);
  if (const Live stand_in = e.snapshot.state.stand_in(name); !stand_in.is_nil()) {
    return call(e, e.live(stand_in), arguments);
  }
  return e.refuse(refusal(name));
}

Value whole_argument(Emitter& e, const Value& argument) {
  const Value number = to_number(e, argument);
  return number.type.range() ? number : e.whole(e.integer(number), int32_range);
}

Value or_default(Emitter& e, const Value& argument, const Value& otherwise) {
  return e.first(e.unless_nil(
      argument, [](const Value& given) -> Values { return given; }, [&]() -> Values { return otherwise; }));
}

Value fold_arguments(Emitter& e, const Values& arguments, llvm::function_ref<Value(const Value&)> convert,
                     llvm::function_ref<Value(const Value&, const Value&)> combine) {
  Value result = convert(e.first(arguments));
  for (std::size_t i = 1; i < arguments.items.size(); ++i) {
    llvm::Value* present =
        i < arguments.least ? e.ir.getTrue() : e.ir.CreateICmpUGT(arguments.count, e.ir.getInt32(i));
    result = e.first(e.branch(
        present, [&]() -> Values { return combine(result, convert(arguments.items[i])); },
        [&]() -> Values { return result; }));
  }
  return result;
}

}  // namespace ferry::lua
