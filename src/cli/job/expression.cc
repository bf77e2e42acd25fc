#include "cli/job/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "cli/table/messages.hpp"
#include "cli/table/text.hpp"
#include "frontend/lua/embedded.hpp"

namespace ferry::cli {
namespace {

constexpr std::string_view keywords =
    "and break do else elseif end false for function goto if in local nil not or repeat return then true "
    "until while";

bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

bool is_name(std::string_view word) {
  return !word.empty() && !is_digit(word[0]) && std::ranges::all_of(word, is_word_character) &&
         std::ranges::count(split(keywords, ' '), word) == 0;
}

std::string lua_string(std::string_view text) {
  std::string literal = "'";
  for (const unsigned char byte : text) literal += fmt::format("\\{:03}", byte);
  return literal + "'";
}

std::vector<std::string_view> names_given(const InputOptions& inputs) {
  std::vector<std::string_view> names;
  for (const auto* assignments : {&inputs.limits, &inputs.values, &inputs.ranges, &inputs.columns}) {
    for (const std::string_view text : *assignments) {
      names.push_back(trimmed(text.substr(0, text.find('='))));
      if (!is_name(names.back()))
        fail(Cause::usage, "{} must start with a Lua name and '='", in_quotes(text));
    }
  }
  return names;
}

}  // namespace

abi::SourceFile file_for_expression(const std::string& expression, const InputOptions& inputs) {
  std::string given;
  for (const std::string_view name : names_given(inputs)) given += lua_string(name) + ",";
  const std::string text =
      fmt::format("return {{ {} = (function() {} end)()({}, {{ {} }}) }}", expression_function,
                  lua::expression_source, lua_string(expression), given);
  return {"expression.lua", true, text};
}

}  // namespace ferry::cli
