#include "ahead/header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <sstream>

namespace ferry::cli {
namespace {

using detail::Column;
using detail::Shape;

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool is_among(const std::string& word, const std::string& words) {
  return std::ranges::count(words_of(words), word) != 0;
}

bool is_identifier(const std::string& word) {
  return std::ranges::all_of(word,
                             [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; });
}

/// The words of the element's type, without qualifiers.
std::vector<std::string> element_words(const abi::Parameter& parameter) {
  std::string spelling = parameter.spelling;
  if (parameter.shape.indirect) spelling.resize(std::min(spelling.size(), spelling.find_first_of("*&([")));
  std::vector<std::string> words = words_of(spelling);
  std::erase_if(words, [](const std::string& word) { return is_among(word, "const volatile restrict"); });
  return words;
}

class Header {
 public:
  void add(const abi::ObjectRequest::Map& map, const abi::Signature& signature) {
    std::set<std::string> names;
    std::vector<std::string> parameters;
    for (std::size_t k = 0; k < map.columns.size(); ++k) {
      const bool is_result = k == signature.parameters.size();
      const abi::Parameter& parameter = is_result ? signature.result : signature.parameters[k];
      parameters.push_back(
          declare(parameter, map.columns[k], unused(is_result ? "result" : parameter.name, names)));
    }
    parameters.insert(parameters.begin(), "size_t " + unused("n", names));
    functions_ += fmt::format("int {}({});\n", map.name, fmt::join(parameters, ", "));
  }

  std::string text() const {
    return fmt::format(R"({} Each function runs one item for each element of its arrays, on the device that
   FERRY_DEVICE names. It returns 0, or else a status that ferry_last_error explains. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

{}{}
const char *ferry_last_error(void);

#ifdef __cplusplus
}}
#endif
)",
                       header_mark, fmt::join(structs_, ""), functions_);
  }

 private:
  /// A name in one language may be a keyword in the other.
  static std::string unused(std::string name, std::set<std::string>& names) {
    constexpr const char* keywords =
        "alignas alignof and asm auto bool case catch char class compl concept const continue default delete "
        "double enum explicit export extern false float friend inline int long mutable namespace new not "
        "operator or private protected public register requires restrict short signed sizeof static struct "
        "switch template this throw true try typedef typename union unsigned using virtual void volatile xor";
    while (is_among(name, keywords) || !names.insert(name).second) name += '_';
    return name;
  }

  /// Nothing if only the user's own files can declare the type.
  std::optional<std::string> type_of(const abi::Parameter& parameter) {
    const std::vector<std::string> words = element_words(parameter);
    const Shape& shape = parameter.shape;
    const bool is_scalar = parameter.fields.size() == 1 && parameter.fields[0].path.empty();
    if (shape.kind == Shape::record && words.size() == 2 && is_among(words[0], "struct union") &&
        is_identifier(words[1])) {
      structs_.insert(fmt::format("{};\n", fmt::join(words, " ")));
      return fmt::format("{}", fmt::join(words, " "));
    }
    if (!is_scalar || !parameter.fields[0].enumerators.empty() || shape.kind == Shape::pointer) return {};
    const auto is_built_in = [](const std::string& word) {
      return is_among(word, "char short int long signed unsigned float double size_t ptrdiff_t");
    };
    if (std::ranges::all_of(words, is_built_in)) return fmt::format("{}", fmt::join(words, " "));
    if (shape.kind == Shape::boolean) return "bool";
    if (shape.size > sizeof(double) || shape.kind == Shape::record) return {};
    if (shape.kind == Shape::floating) {
      if (shape.size < sizeof(float)) return {};
      return shape.size == sizeof(float) ? "float" : "double";
    }
    return fmt::format("{}int{}_t", shape.kind == Shape::signed_integer ? "" : "u", 8 * shape.size);
  }

  std::string declare(const abi::Parameter& parameter, const Column& column, const std::string& name) {
    const std::optional<std::string> type = type_of(parameter);
    std::vector<std::string> remarks;
    if (!type) remarks.push_back(parameter.spelling);
    if (column.access == Column::address) remarks.emplace_back("given to every item");
    const bool written = column.is_written() || parameter.writable ||
                         (parameter.shape.size == 0 && !parameter.spelling.starts_with("const "));
    std::string remark = fmt::format("{}", fmt::join(remarks, ", "));
    std::ranges::replace(remark, '/', '|');  // a type's name may hold a path, which must not end the comment
    return fmt::format("{}{} *{}{}", written ? "" : "const ", type.value_or("void"), name,
                       remark.empty() ? "" : " /* " + remark + " */");
  }

  std::set<std::string> structs_;
  std::string functions_;
};

}  // namespace

std::string write_header(const std::vector<abi::ObjectRequest::Map>& maps,
                         const std::vector<abi::Signature>& signatures) {
  Header header;
  for (const abi::ObjectRequest::Map& map : maps) header.add(map, signatures[map.function]);
  return header.text();
}

}  // namespace ferry::cli
