#include "frontend/lua/generate/strings.hpp"

#include "frontend/lua/generate/messages.hpp"
#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

constexpr const char* partial_message =
    "this looks into a string whose text is not kept, such as the message of a run-time error or the "
    "address of a table; pass it on as it is";

}  // namespace

void require_known(Emitter& e, const Value& string) {
  if (!string.type.has(text_tag)) return;
  llvm::Value* partial = e.load(e.ir.getInt32Ty(), e.offset(string.object, offsetof(String, partial)));
  e.limit(e.ir.CreateIsNull(partial), partial_message);
}

void require_known(Emitter& e, llvm::Value* answer) {
  e.limit(e.ir.CreateICmpNE(answer, e.ir.getInt32(unknown_text)), partial_message);
}

llvm::Value* string_order(Emitter& e, const Value& left, const Value& right) {
  llvm::Value* order = e.run_time("compare", e.ir.getInt32Ty(), {left.object, right.object});
  require_known(e, order);
  return order;
}

llvm::Value* same_string(Emitter& e, const Value& left, const Value& right) {
  if (left.type.has(text_tag) || right.type.has(text_tag))
    return e.ir.CreateIsNull(string_order(e, left, right));
  return left.type.meets(right.type) ? e.ir.CreateICmpEQ(left.tag, right.tag) : e.ir.getFalse();
}

Value string_length(Emitter& e, const Value& string) {
  if (const std::optional<Literal> known = known_literal(e, string)) {
    return e.literal(static_cast<double>(std::get<std::string>(*known).size()));
  }
  require_known(e, string);
  return e.whole(e.load(e.ir.getInt32Ty(), string.object), {0, INT32_MAX});
}

llvm::Value* string_bytes(Emitter& e, llvm::Value* string) {
  llvm::Value* elsewhere = e.load(e.ir.getPtrTy(), e.offset(string, offsetof(String, elsewhere)));
  return e.ir.CreateSelect(e.ir.CreateIsNull(elsewhere), e.offset(string, sizeof(String)), elsewhere);
}

Value make_string(Emitter& e, const std::string& function, std::vector<llvm::Value*> arguments) {
  arguments.insert(arguments.begin(), e.scope.arena);
  return e.object(text_tag, e.run_time(function, e.ir.getPtrTy(), arguments));
}

Value join(Emitter& e, const Value& left, const Value& right) {
  constexpr std::size_t longest_constant = 1000;
  Value start = to_string(e, left);
  Value end = to_string(e, right);
  if (!e.reachable()) return e.nil();
  if (start.type.is(e.world.string(""))) return end;
  if (end.type.is(e.world.string(""))) return start;
  if (known_literal(e, start) && known_literal(e, end)) {
    const std::string text = e.sample(start).name + e.sample(end).name;
    if (text.size() <= longest_constant) return e.string(text);
  }
  return make_string(e, "join", {start.object, end.object});
}

Value to_string(Emitter& e, const Value& value) {
  const auto kind = [&](Tag tag) { return e.world[tag].kind; };
  return e.first(e.dispatch(value, kind, [&](const Value& group) -> Values {
    if (e.sample(group).kind == Kind::string) return group;
    if (!group.type.is(number_tag)) return raise_bad_type(e, group, "string");
    if (const std::optional<Literal> known = known_literal(e, group)) {
      return e.live(
          e.snapshot.state.inspect("evaluate", {Live(std::string("tostring")), Live(*known)}).first());
    }
    return make_string(e, "number_text", {group.number});
  }));
}

Value substring(Emitter& e, const Value& string, const Value& first, const Value& last) {
  llvm::Value* from = e.ir.CreateTrunc(first.integer, e.ir.getInt32Ty());
  return make_string(e, "substring",
                     {string.object, from, e.ir.CreateTrunc(last.integer, e.ir.getInt32Ty())});
}

Value parse_number(Emitter& e, const Value& string) {
  return e.first(e.each_tag(string, [&](const Value& one) -> Values {
    if (one.type.is(text_tag)) {
      llvm::Value* number = e.variable(e.ir.getDoubleTy());
      llvm::Value* answer = e.run_time("parse", e.ir.getInt32Ty(), {one.object, number});
      e.limit(e.ir.CreateICmpNE(answer, e.ir.getInt32(unknown_text)),
              "this reads a number from a computed string that is not a decimal of up to 15 digits; keep the "
              "number itself");
      return e.branch(
          e.ir.CreateIsNotNull(answer),
          [&]() -> Values { return e.number(e.load(e.ir.getDoubleTy(), number)); },
          [&]() -> Values { return e.nil(); });
    }
    return e.live(
        e.snapshot.state.inspect("evaluate", {Live(std::string("tonumber")), Live(e.sample(one).name)})
            .first());
  }));
}

Value to_number(Emitter& e, const Value& value) {
  return to_number(e, value, [&](const Value& bad) { return raise_bad_type(e, bad, "number"); });
}

Value to_number(Emitter& e, const Value& value, llvm::function_ref<Values(const Value&)> fail) {
  const auto kind = [&](Tag tag) {
    return tag == number_tag || e.world[tag].kind == Kind::string ? e.world[tag].kind : Kind::nil;
  };
  const Values result = e.dispatch(value, kind, [&](const Value& group) -> Values {
    if (group.type.is(number_tag)) return group;
    if (e.sample(group).kind != Kind::string) return fail(group);
    return e.unless_nil(
        parse_number(e, group), [](const Value& number) -> Values { return number; },
        [&] { return fail(group); });
  });
  return e.reachable() ? e.first(result) : e.literal(0.0);
}

std::optional<Literal> known_literal(Emitter& e, const Value& value) {
  if (value.type.tags().size() != 1) return std::nullopt;
  const Tag tag = value.type.tags().front();
  if (tag == nil_tag) return Literal();
  if (tag == false_tag || tag == true_tag) return tag == true_tag;
  if (e.world.is_constant_string(tag)) return e.world[tag].name;
  if (tag != number_tag) return std::nullopt;
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value.number)) {
    return constant->getValue().convertToDouble();
  }
  const std::optional<Range>& range = value.type.range();
  if (range && range->low == range->high && range->low != 0) return static_cast<double>(range->low);  // or -0
  return std::nullopt;
}

}  // namespace ferry::lua
