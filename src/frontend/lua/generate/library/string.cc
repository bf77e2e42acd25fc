#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/messages.hpp"
#include "frontend/lua/generate/strings.hpp"

namespace ferry::lua {
namespace {

Value known_string(Emitter& e, const Value& argument) {
  const Value string = to_string(e, argument);
  require_known(e, string);
  return string;
}

Values sub(Emitter& e, const Values& arguments) {
  const Value string = known_string(e, e.first(arguments));
  const Value first = whole_argument(e, e.at(arguments, 1));
  return substring(e, string, first, whole_argument(e, or_default(e, e.at(arguments, 2), e.literal(-1.0))));
}

Values byte(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  const Value string = known_string(e, e.first(arguments));
  const Value position = whole_argument(e, or_default(e, e.at(arguments, 1), e.literal(1.0)));
  if (arguments.items.size() > 2) {
    const Value last = whole_argument(e, or_default(e, e.at(arguments, 2), position));
    return call_prelude(e, "string.byte", substring(e, string, position, last));
  }
  llvm::Value* size = ir.CreateZExt(e.load(ir.getInt32Ty(), string.object), ir.getInt64Ty());
  llvm::Value* index = ir.CreateAdd(position.integer,
                                    ir.CreateSelect(ir.CreateIsNeg(position.integer), size, ir.getInt64(-1)));
  const auto read = [&]() -> Values {
    llvm::Value* code =
        e.load(ir.getInt8Ty(), ir.CreateInBoundsPtrAdd(string_bytes(e, string.object), index));
    return e.whole(ir.CreateZExt(code, ir.getInt32Ty()), {0, UINT8_MAX});
  };
  return e.branch(ir.CreateICmpULT(index, size), read, [] { return Values(); });
}

Values characters(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  const auto character = [&](const Value& argument) {
    llvm::Value* code = whole_argument(e, argument).integer;
    e.when(ir.CreateICmpUGT(code, ir.getInt64(UINT8_MAX)),
           [&] { raise_bad_argument(e, argument.position, "invalid value"); });
    return e.object(text_tag, e.run_time("character", ir.getPtrTy(), ir.CreateTrunc(code, ir.getInt32Ty())));
  };
  const auto all = [&]() -> Values {
    return fold_arguments(e, arguments, character,
                          [&](const Value& a, const Value& b) { return join(e, a, b); });
  };
  return e.branch(ir.CreateIsNotNull(e.count(arguments)), all, [&]() -> Values { return e.string(""); });
}

Values repeat(Emitter& e, const Values& arguments) {
  const Value string = known_string(e, e.first(arguments));
  llvm::Value* count = e.ir.CreateTrunc(whole_argument(e, e.at(arguments, 1)).integer, e.ir.getInt32Ty());
  const Value separator = known_string(e, or_default(e, e.at(arguments, 2), e.string("")));
  return make_string(e, "repeat", {string.object, count, separator.object});
}

Values reverse(Emitter& e, const Values& arguments) {
  return make_string(e, "reverse", {known_string(e, e.first(arguments)).object});
}

Builtin change_case(char first_letter) {
  return [=](Emitter& e, const Values& arguments) -> Values {
    return make_string(e, "change_case",
                       {known_string(e, e.first(arguments)).object, e.ir.getInt32(first_letter)});
  };
}

/// (text, a string or a number), for the prelude.
Values append(Emitter& e, const Values& arguments) {
  llvm::Value* text = e.first(arguments).object;
  const auto is_number = [](Tag tag) { return tag == number_tag; };
  return e.dispatch(e.at(arguments, 1), is_number, [&](const Value& more) {
    if (more.type.is(number_tag)) {
      e.run_time("append_number", e.ir.getVoidTy(), {e.scope.arena, text, more.number});
    } else {
      e.run_time("append", e.ir.getVoidTy(), {e.scope.arena, text, to_string(e, more).object});
    }
    return Values();
  });
}

}  // namespace

Builtins string_library() {
  return {
      {"ferry.append", append},
      {"ferry.new_text", [](Emitter& e, const Values&) -> Values { return make_string(e, "new_text", {}); }},
      {"string.byte", byte},
      {"string.char", characters},
      {"string.lower", change_case('A')},
      {"string.rep", repeat},
      {"string.reverse", reverse},
      {"string.sub", sub},
      {"string.upper", change_case('a')},
  };
}

}  // namespace ferry::lua
