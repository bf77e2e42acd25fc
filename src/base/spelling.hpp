#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ferry::runtime {

/// "; did you mean 'price'?" for the nearest of `known`, or nothing if none is near.
std::string suggest_nearest(std::string_view name, std::span<const std::string> known);

}  // namespace ferry::runtime
