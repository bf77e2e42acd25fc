#include "frontend/lua/generate/builtins.hpp"

#include <fmt/format.h>

#include <cmath>

#include "frontend/lua/generate/calls.hpp"
#include "frontend/lua/generate/messages.hpp"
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

/// Has LuaJIT call a string function whose arguments are constants. Errors and long strings are left for
/// the item to make.
std::optional<Values> evaluate(Emitter& e, const std::string& name, const Values& arguments) {
  if ((!name.starts_with("string.") && name != "tonumber") || arguments.count) return std::nullopt;
  constexpr std::size_t longest = 4096;
  if (name == "string.rep") {
    const std::optional<Range> count = e.at(arguments, 1).type.range();
    if (!count || count->high > static_cast<std::int64_t>(longest)) return std::nullopt;
  }
  std::vector<Live> constants{Live(name)};
  for (const Value& argument : arguments.items) {
    const std::optional<Literal> known = known_literal(e, argument);
    if (!known) return std::nullopt;
    constants.emplace_back(*known);
  }
  const CallResult result = e.snapshot.state.inspect("evaluate", constants);
  if (result.error) return std::nullopt;
  std::vector<Value> values;
  for (const Live& value : result.values) {
    const auto* text = std::get_if<std::string>(&value.literal());
    if (value.identity() || (text && text->size() > longest)) return std::nullopt;
    values.push_back(e.literal(value.literal()));
  }
  return values;
}

}  // namespace

Values call_builtin(Emitter& e, const std::string& name, const Values& arguments) {
  static const Builtins builtins = [] {
    Builtins all;
    for (auto library : {base_library, math_library, bit_library, string_library, ffi_library, ferry_library,
                         format_library, pattern_library, table_library})
      all.merge(library());
    return all;
  }();
  if (const std::optional<Values> results = evaluate(e, name, arguments)) return *results;
  if (const auto found = builtins.find(name); found != builtins.end()) {
    Values numbered = arguments;
    numbered.are_arguments = true;
    return found->second(e, numbered);
  }
  return e.snapshot.state.stand_in(name).is_nil() ? e.refuse(refusal(name))
                                                  : call_prelude(e, name, arguments);
}

Values call_prelude(Emitter& e, const std::string& name, const Values& arguments) {
  return call(e, e.live(e.snapshot.state.stand_in(name)), arguments);
}

void require_count(Emitter& e, const Values& arguments, std::size_t least) {
  if (arguments.least >= least) return;
  e.when(e.ir.CreateICmpULT(e.count(arguments), e.ir.getInt32(least)),
         [&] { raise_bad_argument(e, static_cast<int>(least), "value expected"); });
}

Value whole_argument(Emitter& e, const Value& argument) {
  auto& ir = e.ir;
  Value number = to_number(e, argument);
  const std::optional<Range>& range = number.type.range();
  if (range && range->within(int32_range)) return number;
  if (const std::optional<Literal> known = known_literal(e, number)) {
    const double whole = std::trunc(std::get<double>(*known)) + 0.0;
    return e.literal(std::abs(whole) <= INT32_MAX ? whole : INT32_MIN);
  }
  llvm::Value* narrow = range ? ir.CreateTrunc(number.integer, ir.getInt32Ty())
                              : ir.CreateFPToSI(number.number, ir.getInt32Ty());
  llvm::Value* fits =
      range ? ir.CreateICmpEQ(ir.CreateSExt(narrow, ir.getInt64Ty()), number.integer)
            : ir.CreateFCmpOLT(ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, number.number), e.real(0x1p31));
  return e.whole(ir.CreateSelect(fits, narrow, ir.getInt(llvm::APInt::getSignedMinValue(32))), int32_range);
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
        present, [&]() -> Values { return combine(result, convert(e.at(arguments, i))); },
        [&]() -> Values { return result; }));
  }
  return result;
}

}  // namespace ferry::lua
