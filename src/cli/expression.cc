#include "cli/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "cli/table/messages.hpp"
#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

constexpr std::string_view math_names =
    "abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp log log10 max min modf pi "
    "pow "
    "rad sin sinh sqrt tan tanh";
constexpr std::string_view keywords =
    "and break do else elseif end false for function goto if in local nil not or repeat return then true "
    "until "
    "while";

bool is_among(std::string_view word, std::string_view list) {
  return std::ranges::count(split(list, ' '), word) != 0;
}

bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

bool is_name(std::string_view word) {
  return !word.empty() && !is_digit(word[0]) && std::ranges::all_of(word, is_word_character) &&
         !is_among(word, keywords);
}

struct Mention {
  std::string_view name;
  bool is_value;  // it is neither called nor indexed
};

std::vector<Mention> names_in(std::string_view expression) {
  std::vector<Mention> mentions;
  for (auto next = expression.begin(); next != expression.end();) {
    const auto start = std::find_if(next, expression.end(), is_word_character);
    next = std::find_if_not(start, expression.end(), is_word_character);
    const std::string_view word(start, next);
    if (!is_name(word) || trimmed({expression.begin(), start}).ends_with('.')) continue;
    mentions.push_back({word, trimmed({next, expression.end()}).find_first_of("(.") != 0});
  }
  return mentions;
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
  const std::vector<std::string_view> given = names_given(inputs);
  std::vector<std::string_view> parameters;
  std::vector<std::string_view> seen;
  std::string text;
  for (const auto& [name, is_value] : names_in(expression)) {
    if (std::ranges::count(seen, name) != 0) continue;
    seen.push_back(name);
    if (is_among(name, math_names) && std::ranges::count(given, name) == 0) {
      text += fmt::format("local {0} = math.{0} ", name);
    } else if (is_value) {
      parameters.push_back(name);
    }
  }
  for (const std::string_view name : given) {
    const auto takes_it = [&](std::string_view parameter) {
      return parameter == name ||
             (same_letters(parameter, name) && std::ranges::count(given, parameter) == 0);
    };
    if (std::ranges::none_of(parameters, takes_it)) parameters.push_back(name);
  }
  text += fmt::format("function {}({}) return ({}\n) end\n", expression_function, fmt::join(parameters, ", "),
                      expression);
  return {"expression.lua", true, text};
}

}  // namespace ferry::cli
