// string.find and string.match, for any string and a constant pattern. The prelude builds gmatch and gsub
// on them.
#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/c_scalars.hpp"
#include "frontend/lua/generate/messages.hpp"
#include "frontend/lua/generate/strings.hpp"
#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

constexpr std::size_t most_captures = 32;  // as in LuaJIT

struct Shape {
  std::vector<bool> is_position;  // for each capture
  bool is_compiled = true;
};

Shape shape_of(std::string_view pattern) {
  Shape shape;
  int open = 0;
  for (std::size_t k = 0; k < pattern.size() && shape.is_compiled; ++k) {
    const char next = k + 1 < pattern.size() ? pattern[k + 1] : '\0';
    if (pattern[k] == '%') {
      shape.is_compiled =
          ++k < pattern.size() && std::string_view("bf0123456789").find(next) == std::string_view::npos;
    } else if (pattern[k] == '[') {
      k += next == '^' ? 2 : 1;
      do k += k < pattern.size() && pattern[k] == '%' ? 2 : 1;
      while (k < pattern.size() && pattern[k] != ']');
      shape.is_compiled = k < pattern.size();
    } else if (pattern[k] == '(') {
      shape.is_position.push_back(next == ')');
      ++open;
    } else if (pattern[k] == ')') {
      shape.is_compiled = open-- > 0;
    }
  }
  shape.is_compiled &=
      open == 0 && shape.is_position.size() <= most_captures && pattern.find('\0') == std::string_view::npos;
  return shape;
}

std::string escaped(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (std::string_view("^$*+?.()[]%-").find(c) != std::string_view::npos) pattern += '%';
    pattern += c;
  }
  return pattern;
}

Values search_for(Emitter& e, const Value& subject, const std::string& pattern, llvm::Value* start,
                  bool gives_places) {
  const Shape shape = shape_of(pattern);
  if (!shape.is_compiled)
    return e.refuse("this pattern is malformed, or has %b, %f or %1, which are compiled only for constants");
  auto& ir = e.ir;
  llvm::Value* bounds = e.variable(llvm::ArrayType::get(ir.getInt32Ty(), 2 + 2 * shape.is_position.size()));
  llvm::Value* found =
      e.run_time("match", ir.getInt32Ty(), {subject.object, e.string(pattern).object, start, bounds});
  require_known(e, found);
  const auto place = [&](std::size_t k) {  // of a start or an end, as Lua counts
    llvm::Value* offset = e.load(ir.getInt32Ty(), e.offset(bounds, k * sizeof(std::int32_t)));
    return e.whole(ir.CreateAdd(offset, ir.getInt32(k % 2 == 0)), {0, INT32_MAX});
  };
  const auto text = [&](std::size_t k) { return substring(e, subject, place(2 * k), place(2 * k + 1)); };
  const auto results = [&]() -> Values {
    std::vector<Value> values;
    if (gives_places) values = {place(0), place(1)};
    for (std::size_t k = 1; k <= shape.is_position.size(); ++k)
      values.push_back(shape.is_position[k - 1] ? place(2 * k) : text(k));
    return values.empty() ? Values(text(0)) : values;
  };
  return e.branch(ir.CreateIsNotNull(found), results, [&]() -> Values { return e.nil(); });
}

Values search(Emitter& e, const Values& arguments, bool gives_places) {
  auto& ir = e.ir;
  const Value subject = to_string(e, e.first(arguments));
  const Value first = whole_argument(e, or_default(e, e.at(arguments, 2), e.literal(1.0)));
  if (!first.type.range()->within({1, 1})) require_known(e, subject);
  if (!e.reachable()) return {};
  llvm::Value* size = ir.CreateZExt(e.load(ir.getInt32Ty(), subject.object), ir.getInt64Ty());
  llvm::Value* start =
      ir.CreateAdd(first.integer, ir.CreateSelect(ir.CreateIsNeg(first.integer), size, ir.getInt64(-1)));
  start = ir.CreateBinaryIntrinsic(llvm::Intrinsic::smax, start, ir.getInt64(0));
  start = ir.CreateTrunc(ir.CreateBinaryIntrinsic(llvm::Intrinsic::smin, start, size), ir.getInt32Ty());
  return e.each_tag(to_string(e, e.at(arguments, 1)), [&](const Value& given) {
    if (given.type.is(text_tag))
      return e.give_up("this searches for a computed string; use a constant pattern, or a loop");
    const std::string pattern = e.sample(given).name;
    const bool is_plain = gives_places && pattern.find_first_of("^$*+?.([%-") == std::string::npos;
    return e.branch(
        is_plain       ? ir.getTrue()
        : gives_places ? e.truth(e.at(arguments, 3))
                       : ir.getFalse(),
        [&] { return search_for(e, subject, escaped(pattern), start, gives_places); },
        [&] { return search_for(e, subject, pattern, start, gives_places); });
  });
}

Values iterate(Emitter& e, const Values& arguments) {
  const Value subject = to_string(e, e.first(arguments));
  return call_prelude(e, "string.gmatch", {subject, to_string(e, e.at(arguments, 1))});
}

Values substitute(Emitter& e, const Values& arguments) {
  const Value subject = to_string(e, e.first(arguments));
  const Value pattern = to_string(e, e.at(arguments, 1));
  // Unlike LuaJIT's other counts, this one wraps around at 32 bits.
  const Value given = to_number(e, or_default(e, e.at(arguments, 3), e.literal(double{INT32_MAX})));
  if (!e.reachable()) return {};
  const Value most = e.whole(e.ir.CreateTrunc(to_integer64(e, given, false), e.ir.getInt32Ty()), int32_range);
  const auto type = [&](Tag tag) { return tag == number_tag ? "string" : e.world.type_name(tag); };
  return e.dispatch(e.at(arguments, 2), type, [&](const Value& group) {
    const std::string name = type(group.type.tags().front());
    if (name != "string" && name != "table" && name != "function")
      return raise_bad_argument(e, 3, "string/function/table expected");
    const Value replace = e.live(e.snapshot.state.stand_in("replacement by a " + name));
    return call_prelude(e, "string.gsub",
                        {subject, pattern, name == "string" ? to_string(e, group) : group, most, replace});
  });
}

}  // namespace

Builtins pattern_library() {
  return {{"string.find", [](Emitter& e, const Values& arguments) { return search(e, arguments, true); }},
          {"string.gmatch", iterate},
          {"string.gsub", substitute},
          {"string.match", [](Emitter& e, const Values& arguments) { return search(e, arguments, false); }}};
}

}  // namespace ferry::lua
