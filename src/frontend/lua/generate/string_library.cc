#include "frontend/lua/generate/builtins.hpp"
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
  return substring(e, string, e.at(arguments, 1), or_default(e, e.at(arguments, 2), e.literal(-1.0)));
}

Values byte(Emitter& e, const Values& arguments) {
  if (arguments.items.size() > 2) return call_builtin(e, "string.byte of several", arguments);
  auto& ir = e.ir;
  const Value string = known_string(e, e.first(arguments));
  const Value position = whole_argument(e, or_default(e, e.at(arguments, 1), e.literal(1.0)));
  llvm::Value* size = ir.CreateZExt(e.load(ir.getInt32Ty(), string.object), ir.getInt64Ty());
  llvm::Value* index = ir.CreateAdd(position.integer,
                                    ir.CreateSelect(ir.CreateIsNeg(position.integer), size, ir.getInt64(-1)));
  const auto read = [&]() -> Values {
    llvm::Value* code =
        e.load(ir.getInt8Ty(), ir.CreateInBoundsPtrAdd(e.offset(string.object, sizeof(String)), index));
    return e.whole(ir.CreateZExt(code, ir.getInt32Ty()), {0, UINT8_MAX});
  };
  return e.branch(ir.CreateICmpULT(index, size), read, [] { return Values(); });
}

Values characters(Emitter& e, const Values& arguments) {
  if (arguments.items.empty()) return e.string("");
  const auto character = [&](const Value& argument) {
    llvm::Value* code = whole_argument(e, argument).integer;
    e.require(e.ir.CreateICmpULE(code, e.ir.getInt64(UINT8_MAX)), "invalid value");
    return e.object(text_tag, e.run_time("character", e.ir.getPtrTy(),
                                         {e.scope.arena, e.ir.CreateTrunc(code, e.ir.getInt32Ty())}));
  };
  return fold_arguments(e, arguments, character,
                        [&](const Value& a, const Value& b) { return join(e, a, b); });
}

/// Spells out %d, %s, %f and %.2f. From any other conversion on, the text is not kept.
Values format(Emitter& e, const Values& arguments) {
  return e.each_tag(to_string(e, e.first(arguments)), [&](const Value& pattern) -> Values {
    if (pattern.type.is(text_tag)) return e.partial_string("");
    std::string_view rest = e.sample(pattern).name;
    Value text = e.string("");
    for (std::size_t next = 1;; rest.remove_prefix(2)) {
      const std::string plain(rest.substr(0, rest.find('%')));
      text = join(e, text, e.string(plain));
      rest.remove_prefix(plain.size());
      if (rest.empty()) return text;
      if (rest.starts_with("%%")) {
        text = join(e, text, e.string("%"));
      } else if (rest.starts_with("%s")) {
        text = join(e, text, e.first(call_builtin(e, "tostring", e.at(arguments, next++))));
      } else if (rest.starts_with("%d")) {
        const auto spell = [&](const Value& argument) -> Values {
          if (e.sample(argument).kind == Kind::cdata) return e.partial_string("");
          llvm::Value* whole =
              e.ir.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, to_number(e, argument).number);
          return e.number(e.ir.CreateFAdd(whole, e.real(0)));  // -0 is 0
        };
        text = join(e, text, e.first(e.each_tag(e.at(arguments, next++), spell)));
      } else if (rest.starts_with("%f") ||
                 (rest.size() > 3 && rest[1] == '.' && std::isdigit(rest[2]) && rest[3] == 'f')) {
        const int decimals = rest[1] == 'f' ? 6 : rest[2] - '0';
        rest.remove_prefix(rest.find('f') - 1);
        const auto spell = [&](const Value& argument) -> Values {
          if (e.sample(argument).kind == Kind::cdata) return e.partial_string("");
          return e.object(
              text_tag, e.run_time("fixed_text", e.ir.getPtrTy(),
                                   {e.scope.arena, to_number(e, argument).number, e.ir.getInt32(decimals)}));
        };
        text = join(e, text, e.first(e.each_tag(e.at(arguments, next++), spell)));
      } else {
        return join(e, text, e.partial_string(""));
      }
    }
  });
}

}  // namespace

Builtins string_library() {
  return {{"string.byte", byte}, {"string.char", characters}, {"string.format", format}, {"string.sub", sub}};
}

}  // namespace ferry::lua
