#include "frontend/lua/generate/operators.hpp"

#include "frontend/lua/generate/calls.hpp"
#include "frontend/lua/generate/cdata.hpp"
#include "frontend/lua/generate/messages.hpp"
#include "frontend/lua/generate/strings.hpp"
#include "frontend/lua/generate/tables.hpp"

namespace ferry::lua {
namespace {

constexpr int longest_index_chain = 12;
constexpr const char* long_index_chain = "this chain of __index tables is too long";

/// Tags of one sort are handled by the same code.
std::pair<Kind, Tag> sort_of(Emitter& e, Tag tag) {
  const Kind kind = e.world[tag].kind;
  return {kind, kind == Kind::cdata || kind == Kind::ctype || kind == Kind::library ? tag : 0};
}

using Attempt = llvm::function_ref<std::optional<Value>(const Value&, const Value&)>;

/// Emits `attempt` for each pair of sorts, and `fallback` once for all the pairs that it declines.
Value binary(Emitter& e, const Value& left, const Value& right, Attempt attempt,
             llvm::function_ref<Values(const Value&, const Value&)> fallback) {
  const auto sort = [&](Tag tag) { return sort_of(e, tag); };
  Merge done(e);
  Merge declined(e);
  e.dispatch(left, sort, [&](const Value& a) {
    return e.dispatch(right, sort, [&](const Value& b) {
      const std::optional<Value> result = attempt(a, b);
      result ? done.add(*result) : declined.add({a, b});
      return Values();
    });
  });
  const Values operands = declined.finish();
  if (e.reachable()) done.add(e.first(fallback(operands.items[0], operands.items[1])));
  return e.first(done.finish());
}

Value either_metamethod(Emitter& e, const Value& left, const Value& right, const std::string& name) {
  return e.first(e.unless_nil(
      metamethod(e, left, name), [](const Value& handler) -> Values { return handler; },
      [&]() -> Values { return metamethod(e, right, name); }));
}

Values call_metamethod(Emitter& e, const Value& left, const Value& right, const std::string& name,
                       llvm::function_ref<Values()> fail) {
  return e.unless_nil(
      either_metamethod(e, left, right, name),
      [&](const Value& handler) { return call(e, handler, {left, right}); }, fail);
}

/// Blames the left operand, unless it is a string or a number.
Values raise_bad_operands(Emitter& e, const std::string& action, const Value& left, const Value& right) {
  const auto is_fit = [&](Tag tag) { return tag == number_tag || e.world[tag].kind == Kind::string; };
  return e.dispatch(left, is_fit, [&](const Value& group) {
    return is_fit(group.type.tags().front()) ? raise_attempt(e, action, right, Operand::second)
                                             : raise_attempt(e, action, group, Operand::first);
  });
}

Values raise_bad_index(Emitter& e, const Value& object, const Value& key, int depth) {
  const std::optional<Literal> name = known_literal(e, key);
  if (e.sample(object).kind == Kind::cdata && name && std::holds_alternative<std::string>(*name))
    return e.raise("this C type has no member named '" + std::get<std::string>(*name) + "'");
  return raise_attempt(e, "index", object, depth == 0 ? Operand::first : Operand::neither);
}

bool is_cdata(Emitter& e, const Value& value) { return e.sample(value).kind == Kind::cdata; }

bool is_text(Emitter& e, const Value& value) {
  return value.type.is(number_tag) || e.sample(value).kind == Kind::string;
}

std::optional<Range> result_range(Arithmetic operation, const Value& left, const Value& right) {
  if (!left.type.range() || !right.type.range()) return std::nullopt;
  const double a = left.type.range()->low, b = left.type.range()->high;
  const double c = right.type.range()->low, d = right.type.range()->high;
  switch (operation) {
    case Arithmetic::add: return Range::between(a + c, b + d);
    case Arithmetic::subtract: return Range::between(a - d, b - c);
    case Arithmetic::multiply:
      return Range::between(std::min({a * c, a * d, b * c, b * d}), std::max({a * c, a * d, b * c, b * d}));
    case Arithmetic::modulo: return c > 0 ? Range::between(0, d - 1) : std::nullopt;
    case Arithmetic::negate: return Range::between(-b, -a);
    default: return std::nullopt;
  }
}

Value on_numbers(Emitter& e, Arithmetic operation, const Value& left, const Value& right) {
  auto& ir = e.ir;
  const std::optional<Range> range = result_range(operation, left, right);
  llvm::Value *a = left.number, *b = right.number;
  switch (operation) {
    case Arithmetic::add:
      return e.number(ir.CreateFAdd(a, b), range, ir.CreateNSWAdd(left.integer, right.integer));
    case Arithmetic::subtract:
      return e.number(ir.CreateFSub(a, b), range, ir.CreateNSWSub(left.integer, right.integer));
    case Arithmetic::multiply:
      return e.number(ir.CreateFMul(a, b), range, ir.CreateNSWMul(left.integer, right.integer));
    case Arithmetic::divide: return e.number(ir.CreateFDiv(a, b));
    case Arithmetic::modulo: {
      llvm::Value* quotient = ir.CreateUnaryIntrinsic(llvm::Intrinsic::floor, ir.CreateFDiv(a, b));
      return e.number(ir.CreateFSub(a, ir.CreateFMul(quotient, b)), range);
    }
    case Arithmetic::power: return e.number(ir.CreateBinaryIntrinsic(llvm::Intrinsic::pow, a, b));
    default: return e.number(ir.CreateFNeg(a), range, ir.CreateNSWNeg(left.integer));
  }
}

llvm::Value* compare_numbers(Emitter& e, Comparison comparison, const Value& left, const Value& right) {
  using enum llvm::CmpInst::Predicate;
  constexpr llvm::CmpInst::Predicate whole[] = {ICMP_EQ, ICMP_SLT, ICMP_SLE},
                                     real[] = {FCMP_OEQ, FCMP_OLT, FCMP_OLE};
  const int which = static_cast<int>(comparison);
  return left.type.range() && right.type.range() ? e.ir.CreateICmp(whole[which], left.integer, right.integer)
                                                 : e.ir.CreateFCmp(real[which], left.number, right.number);
}

/// The operands are each of one sort.
llvm::Value* identical(Emitter& e, const Value& left, const Value& right) {
  const Kind kind = e.sample(left).kind;
  if (kind != e.sample(right).kind) return e.ir.getFalse();
  if (kind == Kind::string) return same_string(e, left, right);
  if (!left.type.meets(right.type)) return e.ir.getFalse();
  if (kind == Kind::number) return compare_numbers(e, Comparison::equal, left, right);
  llvm::Value* same_tag = e.ir.CreateICmpEQ(left.tag, right.tag);
  if (kind == Kind::nil || kind == Kind::boolean) return same_tag;
  return e.ir.CreateAnd(same_tag, e.ir.CreateICmpEQ(left.object, right.object));
}

/// Two tables must agree on their handler, whereas either cdata's will do. Gives nil if there is none.
Value comparison_handler(Emitter& e, const Value& left, const Value& right, const std::string& name) {
  const auto attempt = [&](const Value& a, const Value& b) -> std::optional<Value> {
    if (is_cdata(e, a) || is_cdata(e, b)) return either_metamethod(e, a, b, name);
    if (e.sample(a).kind != Kind::table || e.sample(b).kind != Kind::table) return e.nil();
    const auto none = [&]() -> Values { return e.nil(); };
    const auto if_shared = [&](const Value& handler) {
      return e.branch(
          raw_equal(e, handler, metamethod(e, b, name)), [&]() -> Values { return handler; }, none);
    };
    return e.first(e.unless_nil(metamethod(e, a, name), if_shared, none));
  };
  return binary(e, left, right, attempt, {});
}

Values compare_by_metamethod(Emitter& e, Comparison comparison, const Value& left, const Value& right) {
  constexpr const char* names[] = {"__eq", "__lt", "__le"};
  const auto ask = [&](const Value& handler, const Value& a, const Value& b) {
    return e.truth(e.first(call(e, handler, {a, b})));
  };
  const auto fail = [&] { return raise_bad_order(e, left, right); };
  const auto without_handler = [&]() -> Values {
    if (comparison == Comparison::equal) return e.literal(false);
    if (comparison == Comparison::less) return fail();
    return e.unless_nil(
        comparison_handler(e, right, left, "__lt"),
        [&](const Value& less) -> Values { return e.boolean(e.ir.CreateNot(ask(less, right, left))); }, fail);
  };
  return e.unless_nil(
      comparison_handler(e, left, right, names[static_cast<int>(comparison)]),
      [&](const Value& handler) -> Values { return e.boolean(ask(handler, left, right)); }, without_handler);
}

bool is_function(Emitter& e, Tag tag) { return e.world.type_name(tag) == "function"; }

Value index_within(Emitter& e, const Value& object, const Value& key, int depth);

/// One link of a chain. `follow` gets the next.
Value index_once(Emitter& e, const Value& object, const Value& key, int depth,
                 llvm::function_ref<Value(const Value&)> follow) {
  Merge done(e);
  Merge missing(e);
  e.dispatch(
      object, [&](Tag tag) { return sort_of(e, tag); },
      [&](const Value& group) {
        const auto found = [&](const Value& value) { return done.add(value), Values(); };
        const auto absent = [&] { return missing.add(group), Values(); };
        const Kind kind = e.sample(group).kind;
        if (kind == Kind::table) return e.unless_nil(raw_get(e, group, key), found, absent);
        if (kind != Kind::cdata && kind != Kind::library) return absent();
        return e.each_tag(key, [&](const Value& exact) {
          const std::optional<Value> value = index_cdata(e, group, exact);
          return value ? found(*value) : absent();
        });
      });
  const Value rest = e.first(missing.finish());
  // Only a table may lack a key.
  const auto lacking = [&] {
    return e.dispatch(
        rest, [&](Tag tag) { return e.world[tag].kind; },
        [&](const Value& group) -> Values {
          const Kind kind = e.sample(group).kind;
          if (kind == Kind::foreign)
            return e.refuse(
                "this uses a userdata, which only the interpreter can; copy its data into a table or an FFI "
                "array beforehand");
          return kind == Kind::table || kind == Kind::string ? e.nil()
                                                             : raise_bad_index(e, group, key, depth);
        });
  };
  const auto delegate = [&](const Value& handler) {
    return e.dispatch(
        handler, [&](Tag tag) { return is_function(e, tag); },
        [&](const Value& group) -> Values {
          if (is_function(e, group.type.tags().front())) return e.first(call(e, group, {rest, key}));
          return e.unless_nil(follow(group), [](const Value& value) -> Values { return value; }, lacking);
        });
  };
  done.add(e.unless_nil(metamethod(e, rest, "__index"), delegate, lacking));
  return e.first(done.finish());
}

/// Where inference cannot tell a chain's links apart, the same code serves them all.
Value index_in_loop(Emitter& e, const Value& first, const Value& key, int depth) {
  auto& ir = e.ir;
  Variable link(e);
  llvm::Value* counter = e.variable(ir.getInt32Ty());
  link.store(first);
  ir.CreateStore(ir.getInt32(depth), counter);
  llvm::BasicBlock* head = e.new_block();
  e.jump(head);
  e.resume(head);
  llvm::Value* count = e.load(ir.getInt32Ty(), counter);
  e.limit(ir.CreateICmpSLE(count, ir.getInt32(longest_index_chain)), long_index_chain);
  return index_once(e, link.load(first.type), key, depth, [&](const Value& next) {
    if (Type wider = first.type; wider.add(next.type)) return index_within(e, next, key, depth + 1);
    link.store(next);
    ir.CreateStore(ir.CreateAdd(count, ir.getInt32(1)), counter);
    e.jump(head);
    return e.nil();
  });
}

Value index_within(Emitter& e, const Value& object, const Value& key, int depth) {
  if (depth > longest_index_chain) return e.first(e.give_up(long_index_chain));
  return index_once(e, object, key, depth, [&](const Value& next) {
    const bool repeats =
        next.type.tags() == object.type.tags() &&
        std::ranges::all_of(next.type.tags(), [&](Tag tag) { return e.world[tag].kind == Kind::table; });
    return (repeats ? index_in_loop : index_within)(e, next, key, depth + 1);
  });
}

void assign_within(Emitter& e, const Value& object, const Value& key, const Value& value, int depth) {
  if (depth > longest_index_chain) {
    e.give_up("this chain of __newindex tables is too long");
    return;
  }
  const auto delegate = [&](const Value& target, const Value& handler) {
    return e.dispatch(
        handler, [&](Tag tag) { return is_function(e, tag); },
        [&](const Value& group) {
          if (is_function(e, group.type.tags().front())) {
            call(e, group, {target, key, value});
          } else {
            assign_within(e, group, key, value, depth + 1);
          }
          return Values();
        });
  };
  e.dispatch(
      object, [&](Tag tag) { return sort_of(e, tag); },
      [&](const Value& group) -> Values {
        if (e.sample(group).kind != Kind::table) {
          return e.each_tag(key, [&](const Value& exact) -> Values {
            if (assign_cdata(e, group, exact, value)) return {};
            return e.unless_nil(
                metamethod(e, group, "__newindex"),
                [&](const Value& handler) { return delegate(group, handler); },
                [&] { return raise_bad_index(e, group, key, depth); });
          });
        }
        Merge done(e);
        const auto intercept = [&](const Value& handler) {
          e.when(e.is(raw_get(e, group, key), nil_tag), [&] { done.add(delegate(group, handler)); });
          return Values();
        };
        e.unless_nil(metamethod(e, group, "__newindex"), intercept, [] { return Values(); });
        raw_set(e, group, key, value);
        done.add({});
        return done.finish();
      });
}

}  // namespace

Value arithmetic(Emitter& e, Arithmetic operation, const Value& left, const Value& right) {
  constexpr const char* names[] = {"__add", "__sub", "__mul", "__div", "__mod", "__pow", "__unm"};
  constexpr const char* action = "perform arithmetic on";
  const auto attempt = [&](const Value& a, const Value& b) -> std::optional<Value> {
    if (is_cdata(e, a) || is_cdata(e, b)) return cdata_arithmetic(e, operation, a, b);
    if (!is_text(e, a) || !is_text(e, b)) return std::nullopt;
    const auto number = [&](const Value& text, Operand operand) {
      return to_number(e, text, [&](const Value& bad) { return raise_attempt(e, action, bad, operand); });
    };
    const Value first = number(a, Operand::first);
    return on_numbers(e, operation, first, number(b, Operand::second));
  };
  return binary(e, left, right, attempt, [&](const Value& a, const Value& b) {
    return call_metamethod(e, a, b, names[static_cast<int>(operation)],
                           [&] { return raise_bad_operands(e, action, a, b); });
  });
}

llvm::Value* raw_equal(Emitter& e, const Value& left, const Value& right) {
  const auto attempt = [&](const Value& a, const Value& b) -> std::optional<Value> {
    if (is_cdata(e, a) && is_cdata(e, b)) e.refuse("rawequal is used on cdata; use ==");
    return e.boolean(identical(e, a, b));
  };
  return e.truth(binary(e, left, right, attempt, {}));
}

llvm::Value* compare(Emitter& e, Comparison comparison, const Value& left, const Value& right) {
  const auto attempt = [&](const Value& a, const Value& b) -> std::optional<Value> {
    if (is_cdata(e, a) || is_cdata(e, b)) return compare_cdata(e, comparison, a, b);
    const Kind kind = e.sample(a).kind == e.sample(b).kind ? e.sample(a).kind : Kind::nil;
    if (kind == Kind::number) return e.boolean(compare_numbers(e, comparison, a, b));
    if (comparison != Comparison::equal) {
      if (kind != Kind::string) return std::nullopt;
      return e.boolean(
          compare_numbers(e, comparison, e.whole(string_order(e, a, b), int32_range), e.literal(0.0)));
    }
    if (kind != Kind::table) return e.boolean(identical(e, a, b));
    return e.first(e.branch(
        identical(e, a, b), [&]() -> Values { return e.literal(true); },
        [&] { return compare_by_metamethod(e, comparison, a, b); }));
  };
  return e.truth(binary(e, left, right, attempt, [&](const Value& a, const Value& b) {
    return compare_by_metamethod(e, comparison, a, b);
  }));
}

Value concatenate(Emitter& e, const Value& left, const Value& right) {
  const auto attempt = [&](const Value& a, const Value& b) {
    return is_text(e, a) && is_text(e, b) ? std::optional(join(e, a, b)) : std::nullopt;
  };
  return binary(e, left, right, attempt, [&](const Value& a, const Value& b) {
    return call_metamethod(e, a, b, "__concat", [&] { return raise_bad_operands(e, "concatenate", a, b); });
  });
}

Value length(Emitter& e, const Value& value) {
  return e.first(e.dispatch(
      value, [&](Tag tag) { return e.world[tag].kind; },
      [&](const Value& group) -> Values {
        if (e.sample(group).kind == Kind::table) return raw_length(e, group);
        if (e.sample(group).kind == Kind::string) return string_length(e, group);
        return e.first(call_metamethod(e, group, e.nil(), "__len", [&] {
          return raise_attempt(e, "get length of", group, Operand::first);
        }));
      }));
}

Value index(Emitter& e, const Value& object, const Value& key) { return index_within(e, object, key, 0); }

void assign(Emitter& e, const Value& object, const Value& key, const Value& value) {
  assign_within(e, object, key, value, 0);
}

Value expect(Emitter& e, const Value& value, const std::string& type) {
  const auto fits = [&](Tag tag) { return e.world.type_name(tag) == type; };
  return e.first(e.dispatch(value, fits, [&](const Value& group) -> Values {
    return fits(group.type.tags().front()) ? group : raise_bad_type(e, group, type);
  }));
}

Value metatable_of(Emitter& e, const Value& value) {
  State& state = e.snapshot.state;
  return e.first(e.dispatch(
      value, [&](Tag tag) { return sort_of(e, tag); },
      [&](const Value& group) -> Values {
        switch (const Object& object = e.sample(group); object.kind) {
          case Kind::table: return get_field(e, group, metatable_field);
          case Kind::nil: return e.live(state.metatable(Live()));
          case Kind::boolean: return e.live(state.metatable(Live(Literal(true))));
          case Kind::number: return e.live(state.metatable(Live(0.0)));
          case Kind::string: return e.live(state.metatable(Live(std::string())));
          case Kind::cdata:
          case Kind::ctype: {
            const CType* type = object.ctype->kind == CType::pointer ? object.ctype->element : object.ctype;
            return e.live(state.inspect("metatype", {Live(static_cast<double>(type->id))}).first());
          }
          default: return e.nil();
        }
      }));
}

Value metamethod(Emitter& e, const Value& value, const std::string& name) {
  return e.first(e.unless_nil(
      metatable_of(e, value),
      [&](const Value& table) -> Values { return get_field(e, table, e.world.string(name)); },
      [&]() -> Values { return e.nil(); }));
}

}  // namespace ferry::lua
