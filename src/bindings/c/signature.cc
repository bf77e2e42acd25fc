#include "bindings/c/signature.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <sstream>

#include "base/threads/entry.hpp"
#include "ferry/error.hpp"

namespace ferry::bindings {
namespace {

using detail::Shape;
using detail::shape_of;

#define FERRY_TYPE(type) {#type, shape_of<type>()}

Shape parse_type(std::string text) {
  const runtime::InsideRuntime inside;
  static const auto& types =
      *new std::map<std::string, Shape>{FERRY_TYPE(void),           FERRY_TYPE(bool),
                                        FERRY_TYPE(char),           FERRY_TYPE(signed char),
                                        FERRY_TYPE(unsigned char),  FERRY_TYPE(short),
                                        FERRY_TYPE(unsigned short), FERRY_TYPE(int),
                                        FERRY_TYPE(unsigned),       FERRY_TYPE(unsigned int),
                                        FERRY_TYPE(long),           FERRY_TYPE(unsigned long),
                                        FERRY_TYPE(long long),      FERRY_TYPE(unsigned long long),
                                        FERRY_TYPE(int8_t),         FERRY_TYPE(uint8_t),
                                        FERRY_TYPE(int16_t),        FERRY_TYPE(uint16_t),
                                        FERRY_TYPE(int32_t),        FERRY_TYPE(uint32_t),
                                        FERRY_TYPE(int64_t),        FERRY_TYPE(uint64_t),
                                        FERRY_TYPE(size_t),         FERRY_TYPE(float),
                                        FERRY_TYPE(double),         FERRY_TYPE(long double)};
  const std::size_t stars = std::ranges::count(text, '*');
  std::ranges::replace(text, '*', ' ');
  std::istringstream words(text);
  std::string name;
  for (std::string word; words >> word;) {
    if (word != "const") name += (name.empty() ? "" : " ") + word;
  }
  const auto known = types.find(name);
  if (stars > 1 || (stars == 1 && known == types.end())) return shape_of<void*>();
  if (known == types.end()) {
    throw Error(Cause::usage,
                fmt::format("'{}' is not a type that a signature can name: give numbers and pointers "
                            "without names, or a null signature for a struct passed by value",
                            name));
  }
  Shape shape = known->second;
  shape.indirect = stars != 0;
  return shape;
}

}  // namespace

std::vector<Shape> parse_signature(std::string_view text) {
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos || !text.ends_with(')')) {
    throw Error(Cause::usage, fmt::format("'{}' is not a signature such as double(double, int)", text));
  }
  std::vector<Shape> shapes{parse_type(std::string(text.substr(0, open)))};
  std::istringstream parameters(std::string(text.substr(open + 1, text.size() - open - 2)));
  for (std::string parameter; std::getline(parameters >> std::ws, parameter, ',');) {
    shapes.push_back(parse_type(parameter));
  }
  if (shapes.size() == 2 && shapes[1].size == 0 && !shapes[1].indirect) shapes.pop_back();  // (void)
  return shapes;
}

}  // namespace ferry::bindings
