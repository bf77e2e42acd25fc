#include <bit>

#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/calls.hpp"
#include "frontend/lua/generate/cdata.hpp"
#include "frontend/lua/generate/messages.hpp"
#include "frontend/lua/generate/operators.hpp"
#include "frontend/lua/generate/strings.hpp"
#include "frontend/lua/generate/tables.hpp"

namespace ferry::lua {
namespace {

constexpr std::int64_t most_unpacked = 200;         // where their number is known to be small
constexpr std::int64_t most_unpacked_blindly = 32;  // otherwise

Value table_argument(Emitter& e, const Values& arguments) { return expect(e, e.first(arguments), "table"); }

Value builtin(Emitter& e, const char* name) { return e.constant(e.world.named(Kind::builtin, name)); }

Values each_kind(Emitter& e, const Value& value, llvm::function_ref<Values(Kind, const Value&)> action) {
  return e.dispatch(
      value, [&](Tag tag) { return e.world[tag].kind; },
      [&](const Value& group) { return action(e.sample(group).kind, group); });
}

/// A message gains the place of the function that `level` counts up to.
Values raise_at(Emitter& e, const Value& error, const Value& level) {
  const Value positioned = e.first(each_kind(e, error, [&](Kind kind, const Value& message) -> Values {
    if (kind != Kind::string && kind != Kind::number) return message;
    constexpr int deepest_level = 8;
    const Range range = *level.type.range();
    Merge done(e);
    e.when(e.ir.CreateICmpSLE(level.integer, e.ir.getInt64(0)), [&] { done.add(message); });
    for (int wanted = 1; wanted <= std::min<std::int64_t>(range.high, deepest_level); ++wanted) {
      e.when(e.ir.CreateICmpEQ(level.integer, e.ir.getInt64(wanted)),
             [&] { done.add(join(e, error_prefix(e, wanted), message)); });
    }
    if (e.reachable()) done.add(join(e, e.partial_string("", ""), message));
    return done.finish();
  }));
  return e.raise(positioned);
}

Values error(Emitter& e, const Values& arguments) {
  return raise_at(e, e.first(arguments),
                  whole_argument(e, or_default(e, e.at(arguments, 1), e.literal(1.0))));
}

Values assert_true(Emitter& e, const Values& arguments) {
  const auto is_true = [](Tag tag) { return tag > false_tag; };
  return e.dispatch(e.first(arguments), is_true, [&](const Value& condition) -> Values {
    if (is_true(condition.type.tags().front())) return e.prepend({condition}, e.drop(arguments, 1));
    require_count(e, arguments, 1);
    const Values message = e.branch(
        e.ir.CreateICmpUGT(e.count(arguments), e.ir.getInt32(1)),
        [&]() -> Values { return e.at(arguments, 1); },
        [&]() -> Values { return e.string("assertion failed!"); });
    return raise_at(e, e.first(message), e.literal(1.0));
  });
}

Values select(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  const Values rest = e.drop(arguments, 1);
  const auto size = static_cast<std::int64_t>(rest.items.size());
  const Value count = e.whole(e.count(rest), {static_cast<std::int64_t>(rest.least), size});
  const Tag hash = e.world.string("#");
  return e.dispatch(
      e.first(arguments), [&](Tag tag) { return tag == hash; },
      [&](const Value& selector) -> Values {
        if (selector.type.is(hash)) return count;
        const Value index = whole_argument(e, selector);
        const Range range = *index.type.range();
        llvm::Value* skipped = ir.CreateAdd(
            index.integer,
            range.low > 0 ? ir.getInt64(-1)
                          : ir.CreateSelect(ir.CreateIsNeg(index.integer), count.integer, ir.getInt64(-1)));
        e.when(ir.CreateIsNeg(skipped), [&] { raise_bad_argument(e, 1, "index out of range"); });
        const Range possible = range.low > 0 ? Range{range.low - 1, range.high - 1} : Range{0, size};
        Merge done(e);
        for (std::int64_t i = possible.low; i < std::min(possible.high, size); ++i) {
          e.when(ir.CreateICmpEQ(skipped, ir.getInt64(i)), [&] { done.add(e.drop(rest, i)); });
        }
        done.add(e.drop(rest, possible.high));
        return done.finish();
      });
}

Values unpack(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  const Value table = table_argument(e, arguments);
  const Value first = whole_argument(e, or_default(e, e.at(arguments, 1), e.literal(1.0)));
  const Value last =
      whole_argument(e, e.first(e.unless_nil(
                            e.at(arguments, 2), [](const Value& given) -> Values { return given; },
                            [&]() -> Values { return raw_length(e, table); })));
  const Range from = *first.type.range(), to = *last.type.range();
  llvm::Value* count = ir.CreateAdd(ir.CreateSub(last.integer, first.integer), ir.getInt64(1));
  std::int64_t most = std::max<std::int64_t>(to.high - from.low + 1, 0);
  if (most > most_unpacked) {
    most = most_unpacked_blindly;
    e.limit(ir.CreateICmpSLE(count, ir.getInt64(most)), "this unpacks too many values; loop over the table");
  }
  Values values;
  values.least = std::clamp<std::int64_t>(to.low - from.high + 1, 0, most);
  for (std::int64_t i = 0; i < most; ++i) {
    values.items.push_back(e.first(e.branch(
        ir.CreateICmpSGT(count, ir.getInt64(i)),
        [&]() -> Values {
          return raw_get(e, table, arithmetic(e, Arithmetic::add, first, e.literal(static_cast<double>(i))));
        },
        [&]() -> Values { return e.nil(); })));
  }
  if (values.least < values.items.size()) {
    values.count = ir.CreateTrunc(ir.CreateBinaryIntrinsic(llvm::Intrinsic::smax, count, ir.getInt64(0)),
                                  ir.getInt32Ty());
  }
  return values;
}

Values next_index(Emitter& e, const Values& arguments) {
  const Value table = table_argument(e, arguments);
  const Value previous = to_number(e, e.at(arguments, 1));
  if (!e.reachable()) return {};
  const Value index = arithmetic(e, Arithmetic::add, previous, e.literal(1.0));
  const auto visit = [&](const Value& key) {
    return e.unless_nil(
        raw_get(e, table, key), [&](const Value& value) -> Values { return {key, value}; },
        [] { return Values(); });
  };
  const Range range{1, std::max<std::int64_t>(length_range(e, table).high, 1)};
  if (!previous.type.range() || !previous.type.range()->within({0, range.high})) return visit(index);
  // Saying how far the loop goes lets LLVM unroll it, and keeps the arrays that it fills small.
  return e.branch(
      e.ir.CreateICmpSGT(index.integer, e.ir.getInt64(range.high)), [] { return Values(); },
      [&] { return visit(e.number(index.number, range, index.integer)); });
}

Values get_metatable(Emitter& e, const Values& arguments) {
  return each_kind(e, e.first(arguments), [&](Kind kind, const Value& value) -> Values {
    if (kind == Kind::cdata || kind == Kind::ctype) return e.string("ffi");
    return or_default(e, metamethod(e, value, "__metatable"), metatable_of(e, value));
  });
}

Values set_metatable(Emitter& e, const Values& arguments) {
  const Value table = table_argument(e, arguments);
  const Value metatable = e.first(e.unless_nil(
      e.at(arguments, 1), [&](const Value& given) -> Values { return expect(e, given, "table"); },
      [&]() -> Values {
        return arguments.items.size() < 2 ? raise_bad_argument(e, 2, "nil or table expected") : e.nil();
      }));
  e.require(e.is(metamethod(e, table, "__metatable"), nil_tag), "cannot change a protected metatable");
  set_field(e, table, metatable_field, metatable);
  return table;
}

Values type_name(Emitter& e, const Values& arguments) {
  const auto name = [&](Tag tag) { return e.world.type_name(tag); };
  return e.dispatch(e.first(arguments), name,
                    [&](const Value& group) -> Values { return e.string(name(group.type.tags().front())); });
}

Values number_of(Emitter& e, const Values& arguments) {
  const Value base = whole_argument(e, or_default(e, e.at(arguments, 1), e.literal(10.0)));
  e.limit(e.ir.CreateICmpEQ(base.integer, e.ir.getInt64(10)),
          "tonumber with a base is compiled only for constants");
  return each_kind(e, e.first(arguments), [&](Kind kind, const Value& value) -> Values {
    if (kind == Kind::cdata) return cdata_to_number(e, value);
    return kind == Kind::number ? value : kind == Kind::string ? parse_number(e, value) : e.nil();
  });
}

/// What tostring makes of an object with no __tostring.
Values plain_text(Emitter& e, const Value& value) {
  if (!is_integer64(e, value))
    return e.partial_string("", e.world.type_name(value.type.tags().front()) + ": ?");
  const bool is_unsigned = is_unsigned64(e, value);
  llvm::Value* conversion = e.ir.getInt32(std::bit_cast<std::uint32_t>(Conversion{is_unsigned ? 'u' : 'd'}));
  return join(e, make_string(e, "format_integer", {to_integer64(e, value, is_unsigned), conversion}),
              e.string(is_unsigned ? "ULL" : "LL"));
}

Values string_of(Emitter& e, const Values& arguments) {
  const auto sort = [&](Tag tag) { return e.world[tag].ctype; };
  return each_kind(e, e.first(arguments), [&](Kind kind, const Value& value) -> Values {
    if (kind == Kind::string || kind == Kind::number) return to_string(e, value);
    if (kind == Kind::nil) return e.string("nil");
    if (kind == Kind::boolean) {
      return e.branch(
          e.truth(value), [&]() -> Values { return e.string("true"); },
          [&]() -> Values { return e.string("false"); });
    }
    return e.unless_nil(
        metamethod(e, value, "__tostring"),
        [&](const Value& handler) -> Values { return e.first(call(e, handler, value)); },
        [&] { return e.dispatch(value, sort, [&](const Value& one) { return plain_text(e, one); }); });
  });
}

Builtin with_count(std::size_t least, const Builtin& function) {
  return [=](Emitter& e, const Values& arguments) {
    require_count(e, arguments, least);
    return e.reachable() ? function(e, arguments) : Values();
  };
}

/// Finds a module that is loaded already.
Values require_module(Emitter& e, const Values& arguments) {
  return e.each_tag(e.first(arguments), [&](const Value& name) -> Values {
    const Live module = e.world.is_constant_string(name.type.tags().front())
                            ? e.snapshot.state.inspect("loaded_module", {Live(e.sample(name).name)}).first()
                            : Live();
    if (module.is_nil())
      return e.refuse("this requires a module that is not loaded; require it at the top of the file");
    return e.live(module);
  });
}

}  // namespace

Builtins base_library() {
  return {
      {"assert", assert_true},
      {"error", error},
      {"getmetatable", with_count(1, get_metatable)},
      {"ipairs",
       [](Emitter& e, const Values& arguments) -> Values {
         return {builtin(e, "ipairs iterator"), table_argument(e, arguments), e.literal(0.0)};
       }},
      {"ipairs iterator", next_index},
      {"next",
       [](Emitter& e, const Values& arguments) {
         return next_entry(e, table_argument(e, arguments), e.at(arguments, 1));
       }},
      {"pairs",
       [](Emitter& e, const Values& arguments) -> Values {
         return {builtin(e, "next"), table_argument(e, arguments), e.nil()};
       }},
      {"pcall",
       [](Emitter& e, const Values& arguments) {
         require_count(e, arguments, 1);
         return protected_call(e, e.first(arguments), e.drop(arguments, 1), nullptr);
       }},
      {"rawequal",
       [](Emitter& e, const Values& arguments) -> Values {
         require_count(e, arguments, 2);
         return e.boolean(raw_equal(e, e.first(arguments), e.at(arguments, 1)));
       }},
      {"rawget",
       [](Emitter& e, const Values& arguments) -> Values {
         require_count(e, arguments, 2);
         return raw_get(e, table_argument(e, arguments), e.at(arguments, 1));
       }},
      {"rawset",
       [](Emitter& e, const Values& arguments) -> Values {
         const Value table = table_argument(e, arguments);
         require_count(e, arguments, 3);
         raw_set(e, table, e.at(arguments, 1), e.at(arguments, 2));
         return table;
       }},
      {"require", require_module},
      {"select", select},
      {"setmetatable", set_metatable},
      {"tonumber", with_count(1, number_of)},
      {"tostring", with_count(1, string_of)},
      {"type", with_count(1, type_name)},
      {"unpack", unpack},
      {"xpcall",
       [](Emitter& e, const Values& arguments) {
         const Value handler = expect(e, e.at(arguments, 1), "function");
         return protected_call(e, e.first(arguments), e.drop(arguments, 2), &handler);
       }},
  };
}

}  // namespace ferry::lua
