#pragma once

#include <string_view>
#include <vector>

#include "ferry/shape.hpp"

namespace ferry::bindings {

/// The shapes of the result and then the parameters, from text such as "double(double, const int *)".
std::vector<detail::Shape> parse_signature(std::string_view text);

}  // namespace ferry::bindings
