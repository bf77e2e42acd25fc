// string.format. A constant format is taken apart here, and the item only converts and joins.
#include <bit>

#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/cdata.hpp"
#include "frontend/lua/generate/strings.hpp"

namespace ferry::lua {
namespace {

/// Takes what follows a % off `rest`.
Conversion take_conversion(std::string_view& rest) {
  constexpr std::string_view flags = "-+0 #";  // in the order of their bits
  const auto take_number = [&] {
    std::uint8_t number = 0;
    for (int digits = 0; digits < 2 && !rest.empty() && std::isdigit(rest.front());
         ++digits, rest.remove_prefix(1))
      number = 10 * number + (rest.front() - '0');
    return number;
  };
  Conversion conversion{};
  for (; !rest.empty() && flags.find(rest.front()) != std::string_view::npos; rest.remove_prefix(1))
    conversion.flags |= 1 << flags.find(rest.front());
  conversion.width = take_number();
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    conversion.precision = take_number();
  }
  if (!rest.empty()) {
    conversion.letter = rest.front();
    rest.remove_prefix(1);
  }
  return conversion;
}

bool is_one_of(Conversion conversion, std::string_view letters) {
  return letters.find(conversion.letter) != std::string_view::npos;
}

Value convert_argument(Emitter& e, Conversion conversion, const Value& argument) {
  const auto call = [&](const char* function, llvm::Value* operand) {
    return make_string(e, function, {operand, e.ir.getInt32(std::bit_cast<std::uint32_t>(conversion))});
  };
  if (is_one_of(conversion, "aAeEfFgG")) return call("format_real", to_number(e, argument).number);
  if (is_one_of(conversion, "diouxX")) {
    return e.first(each_sort(e, argument, [&](const Value& one) -> Values {
      const Value number = is_integer64(e, one) ? one : to_number(e, one);
      return call("format_integer", to_integer64(e, number, !is_one_of(conversion, "di")));
    }));
  }
  if (conversion.letter == 'p') return e.partial_string("", "?");
  if (conversion.letter == 'c') {
    llvm::Value* code =
        e.ir.CreateAnd(e.ir.CreateTrunc(whole_argument(e, argument).integer, e.ir.getInt32Ty()), UINT8_MAX);
    return call("format_string", e.run_time("character", e.ir.getPtrTy(), code));
  }
  const Value string = to_string(e, e.first(call_builtin(e, "tostring", argument)));
  const bool is_plain =
      conversion.letter == 's' && conversion.width == 0 && conversion.precision == Conversion::no_precision;
  return is_plain ? string : call("format_string", string.object);
}

Values format(Emitter& e, const Values& arguments) {
  return e.each_tag(to_string(e, e.first(arguments)), [&](const Value& pattern) -> Values {
    if (pattern.type.is(text_tag)) return join(e, e.partial_string("", ""), pattern);
    std::string_view rest = e.sample(pattern).name;
    Value text = e.string("");
    for (std::size_t next = 1; e.reachable();) {
      const std::string plain(rest.substr(0, rest.find('%')));
      text = join(e, text, e.string(plain));
      rest.remove_prefix(plain.size());
      if (rest.empty()) return text;
      if (rest.starts_with("%%")) {
        text = join(e, text, e.string("%"));
        rest.remove_prefix(2);
        continue;
      }
      const std::string_view start = rest;
      rest.remove_prefix(1);
      const Conversion conversion = take_conversion(rest);
      if (!is_one_of(conversion, "aAcdeEfFgGiopqsuxX"))
        return e.raise("invalid option '" + std::string(start.begin(), rest.begin()) + "' to 'format'");
      require_count(e, arguments, next + 1);
      if (e.reachable()) text = join(e, text, convert_argument(e, conversion, e.at(arguments, next++)));
    }
    return {};
  });
}

}  // namespace

Builtins format_library() { return {{"string.format", format}}; }

}  // namespace ferry::lua
