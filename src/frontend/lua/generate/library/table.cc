// Checks and converts the arguments of the table functions that live/prelude.lua defines.
#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/operators.hpp"
#include "frontend/lua/generate/strings.hpp"
#include "frontend/lua/generate/tables.hpp"

namespace ferry::lua {
namespace {

Value table_argument(Emitter& e, const Values& arguments) { return expect(e, e.first(arguments), "table"); }

Builtin of_table(const std::string& name) {
  return [=](Emitter& e, const Values& arguments) {
    return call_prelude(e, name, table_argument(e, arguments));
  };
}

Values concat(Emitter& e, const Values& arguments) {
  const Value table = table_argument(e, arguments);
  const Value separator = to_string(e, or_default(e, e.at(arguments, 1), e.string("")));
  const Value first = whole_argument(e, or_default(e, e.at(arguments, 2), e.literal(1.0)));
  const Value last = e.first(e.unless_nil(
      e.at(arguments, 3), [&](const Value& given) -> Values { return whole_argument(e, given); },
      [&]() -> Values { return raw_length(e, table); }));
  return call_prelude(e, "table.concat", {table, separator, first, last});
}

Values insert(Emitter& e, const Values& arguments) {
  const Value table = table_argument(e, arguments);
  const auto has_count = [&](int count) {
    return e.ir.CreateICmpEQ(e.count(arguments), e.ir.getInt32(count));
  };
  const auto at_end = [&] { return call_prelude(e, "table.insert at the end", {table, e.at(arguments, 1)}); };
  return e.branch(has_count(2), at_end, [&] {
    e.require(arguments.items.size() < 3 ? e.ir.getFalse() : has_count(3),
              "wrong number of arguments to 'insert'");
    return call_prelude(e, "table.insert",
                        {table, whole_argument(e, e.at(arguments, 1)), e.at(arguments, 2)});
  });
}

Values create(Emitter& e, const Values& arguments) {
  to_number(e, e.first(arguments));
  to_number(e, e.at(arguments, 1));
  return call_prelude(e, "table.new", {});
}

Values sort(Emitter& e, const Values& arguments) {
  const Value table = table_argument(e, arguments);
  const Value before = e.first(e.unless_nil(
      e.at(arguments, 1), [&](const Value& given) -> Values { return expect(e, given, "function"); },
      [&]() -> Values { return e.nil(); }));
  return call_prelude(e, "table.sort", {table, before});
}

}  // namespace

Builtins table_library() {
  return {
      {"table.clear", of_table("table.clear")}, {"table.concat", concat}, {"table.insert", insert},
      {"table.maxn", of_table("table.maxn")},   {"table.new", create},    {"table.sort", sort},
  };
}

}  // namespace ferry::lua
