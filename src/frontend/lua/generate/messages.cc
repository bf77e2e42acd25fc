#include "frontend/lua/generate/messages.hpp"

#include <fmt/format.h>

namespace ferry::lua {
namespace {

struct Name {
  std::string_view kind;  // such as "local"; empty if there is no name
  std::string text;
};

bool is_among(Op op, Op first, Op last) { return op >= first && op <= last; }

bool sets_register_a(Op op) {
  return is_among(op, Op::istc, Op::isfc) || is_among(op, Op::mov, Op::kpri) || op == Op::uget ||
         is_among(op, Op::fnew, Op::gget) || is_among(op, Op::tgetv, Op::tgetr);
}

bool may_set_registers_from_a(Op op) {
  return is_among(op, Op::tsetm, Op::retm) ? op != Op::tsetr : is_among(op, Op::fori, Op::jiterl);
}

/// The variable that the register is, or that it was last read from.
Name name_of(const Prototype& prototype, int pc, int index) {
  int in_scope = 0;
  for (const Local& local : prototype.locals) {
    if (local.first_pc <= pc && pc < local.end_pc && in_scope++ == index)
      return {local.name.empty() ? "" : "local", local.name};
  }
  while (--pc >= 0) {
    const auto [op, a, b, c, d, line] = prototype.code[pc];
    if (index >= a && (may_set_registers_from_a(op) || (op == Op::knil && index <= d))) break;
    if (index != a || !sets_register_a(op)) continue;
    if (op == Op::mov) return name_of(prototype, pc, d);
    if (op == Op::gget) return {"global", prototype.string(d)};
    if (op == Op::uget) return {"upvalue", prototype.captures[d].name};
    if (op != Op::tgets) break;
    const Instruction& before = prototype.code[std::max(pc - 1, 0)];
    const bool passes_self = before.op == Op::mov && before.a == a + call_gap && before.d == b;
    return {passes_self ? "method" : "field", prototype.string(c)};
  }
  return {};
}

Name operand_name(const Position& position, Operand operand) {
  if (operand == Operand::neither || position.prototype->internal || position.protected_calls > 0) return {};
  const int index = position.operands[static_cast<int>(operand)];
  return index < 0 ? Name() : name_of(*position.prototype, position.pc, index);
}

/// The place in the stack of the innermost function that is not a library's.
std::size_t innermost_user(const std::vector<Position>& stack) {
  std::size_t place = stack.size() - 1;
  while (place > 0 && stack[place].prototype->internal) --place;
  return place;
}

Values each_type_name(Emitter& e, const Value& value, llvm::function_ref<Values(const std::string&)> action) {
  const auto name = [&](Tag tag) { return e.world.type_name(tag); };
  return e.dispatch(value, name, [&](const Value& group) { return action(name(group.type.tags().front())); });
}

}  // namespace

Values raise_attempt(Emitter& e, const std::string& action, const Value& value, Operand operand) {
  const Name name = operand_name(e.scope.stack.back(), operand);
  return each_type_name(e, value, [&](const std::string& type) {
    return e.raise(name.kind.empty() ? fmt::format("attempt to {} a {} value", action, type)
                                     : fmt::format("attempt to {} {} '{}' (a {} value)", action, name.kind,
                                                   name.text, type));
  });
}

Values raise_bad_order(Emitter& e, const Value& left, const Value& right) {
  return each_type_name(e, left, [&](const std::string& first) {
    return each_type_name(e, right, [&](const std::string& second) {
      return e.raise(first == second ? fmt::format("attempt to compare two {} values", first)
                                     : fmt::format("attempt to compare {} with {}", first, second));
    });
  });
}

Values raise_bad_argument(Emitter& e, int position, const std::string& problem) {
  const Name name = operand_name(e.scope.stack[innermost_user(e.scope.stack)], Operand::first);
  const std::string function = name.kind.empty() ? "?" : name.text;
  if (position == 0) return e.raise(fmt::format("bad argument to '{}' ({})", function, problem));
  if (name.kind == "method" && --position == 0)
    return e.raise(fmt::format("calling '{}' on bad self ({})", function, problem));
  return e.raise(fmt::format("bad argument #{} to '{}' ({})", position, function, problem));
}

Values raise_bad_type(Emitter& e, const Value& argument, const std::string& expected) {
  return each_type_name(e, argument, [&](const std::string& type) {
    return raise_bad_argument(
        e, std::abs(argument.position),
        fmt::format("{} expected, got {}", expected, argument.position < 0 ? "no value" : type));
  });
}

Value error_prefix(Emitter& e, int level) {
  const std::vector<Position>& stack = e.scope.stack;
  const std::size_t innermost = innermost_user(stack);
  if (innermost + 1 < stack.size() && level == 2) level = 1;  // a library blames its caller at either
  // The first position stands for callers that are not known.
  for (std::size_t place = innermost; place > 0 && !stack[place].prototype->internal; --place) {
    const Position& position = stack[place];
    level -= position.protected_calls;
    if (level <= 0) return e.string("");
    if (position.is_at_tail_call() || --level > 0) continue;
    return position.has_exact_prefix() ? e.string(position.prefix())
                                       : e.partial_string("", position.prefix());
  }
  return e.partial_string("", stack[innermost].prefix());
}

}  // namespace ferry::lua
