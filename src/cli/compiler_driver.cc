#include "cli/compiler_driver.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "ferry/error.hpp"
#include "runtime/toolchain.hpp"

namespace ferry::cli {
namespace {

/// A library among the arguments makes Clang link, even when it was only asked a question such as -v.
bool may_link(std::span<char* const> arguments) {
  const auto is_file = [](std::string_view word) { return !word.starts_with('-') || word == "-"; };
  const auto is_self_contained = [](std::string_view word) {
    return word == "-r" || word == "-static" || word == "-static-pie";
  };
  return std::ranges::any_of(arguments, is_file) && std::ranges::none_of(arguments, is_self_contained);
}

}  // namespace

void run_compiler(bool cxx, std::span<char* const> arguments) {
  const std::filesystem::path libraries = runtime::library_folder();
  std::vector<std::string> command{runtime::find_clang()};
  if (cxx) command.emplace_back("--driver-mode=g++");
  // Asking for remarks makes Clang keep source lines without emitting debug information.
  command.insert(command.end(),
                 {"--start-no-unused-arguments", "-fpass-plugin=" + runtime::plugin_path("embed").string(),
                  "-Rpass=ferry-lines", "--end-no-unused-arguments"});
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.emplace_back("--start-no-unused-arguments");
  std::ranges::copy(runtime::own_compiler_flags(), std::back_inserter(command));
  if (may_link(arguments)) {
    command.insert(command.end(), {"-L" + libraries.string(), "-Xlinker", "-rpath=" + libraries.string(),
                                   "-Wl,--push-state,--no-as-needed,-lferry,--pop-state"});
  }
  command.emplace_back("--end-no-unused-arguments");

  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execv(words[0], words.data());
  throw Error(Cause::environment, fmt::format("cannot run {}: {}", command[0], std::strerror(errno)));
}

}  // namespace ferry::cli
