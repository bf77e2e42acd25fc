// How the commands word and deliver what they have to say.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "ferry/error.hpp"

namespace ferry::cli {

/// Why a value was refused, worded to follow the value: "is not a number". Empty if it was accepted.
using Problem = std::optional<std::string>;

template <class... Arguments>
[[noreturn]] void fail(Cause cause, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(cause, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Fails with the reason in errno: "cannot ACTION NAME: REASON". A wrong path is the user's fault; a full
/// or broken disk is the environment's.
[[noreturn]] void fail_on_file(std::string_view action, std::string_view name);

/// Prints a line on standard error.
void say(std::string_view message);

/// A user's text in single quotes, shortened, with what a terminal would act on or hide escaped.
std::string in_quotes(std::string_view text);

/// "1 row", "2 rows".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace ferry::cli
