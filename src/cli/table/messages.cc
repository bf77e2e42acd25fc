#include "cli/table/messages.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace ferry::cli {

void fail_on_file(std::string_view action, std::string_view name) {
  const int reason = errno;
  const bool wrong_path = reason == ENOENT || reason == ENOTDIR || reason == EISDIR || reason == ENAMETOOLONG;
  fail(wrong_path ? Cause::code : Cause::environment, "cannot {} {}: {}", action, name,
       std::strerror(reason));
}

void say(std::string_view message) { std::fputs(fmt::format("ferry: {}\n", message).c_str(), stderr); }

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 60;
  const std::string escaped = fmt::format("{:?}", text.substr(0, longest));
  return fmt::format("'{}{}'", escaped.substr(1, escaped.size() - 2), text.size() > longest ? "..." : "");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ferry::cli
