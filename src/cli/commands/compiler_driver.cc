#include "cli/commands/compiler_driver.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <iomanip>
#include <sstream>

#include "base/process/subprocess.hpp"
#include "ferry/error.hpp"
#include "runtime/code/toolchain.hpp"

namespace ferry::cli {
namespace {

using Command = std::vector<std::string>;

[[noreturn]] void become(Command command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execv(words[0], words.data());
  throw Error(Cause::environment, fmt::format("cannot run {}: {}", command[0], std::strerror(errno)));
}

/// What the command prints on either stream.
std::string output_of(Command command) {
  const runtime::MemoryFile nothing;
  const runtime::MemoryFile output;
  const std::string name = command[0];
  if (!runtime::Subprocess(std::move(command), std::array{&nothing, &output, &output}).wait())
    throw Error(Cause::environment, name + " was killed");
  return output.contents();
}

/// The usual compilation, for which Clang need not be asked. After -X, a word is another program's.
bool plainly_does_not_link(const Command& arguments) {
  const auto stops_early = [](const std::string& before, const std::string& word) {
    return !before.starts_with("-X") && (word == "-c" || word == "-S" || word == "-E");
  };
  return std::ranges::adjacent_find(arguments, stops_early) != arguments.end();
}

/// The linker's command, or nothing if Clang would not link. Only that command gets an -L.
Command link_command(Command command) {
  constexpr const char* mark = "-Lferry-mark";
  command.insert(command.begin() + 1, {"-###", mark});
  std::istringstream lines(output_of(std::move(command)));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream text(line);
    Command words;
    for (std::string word; text >> std::quoted(word);) words.push_back(word);
    if (line.starts_with(" \"") && std::ranges::count(words, mark) != 0) return words;
  }
  return {};
}

bool can_take_shared_library(const Command& link) {
  bool is_x86_64 = false;
  bool is_static = false;
  for (const std::string& word : link) {
    const auto is_among = [&](std::initializer_list<std::string_view> flags) {
      return std::ranges::count(flags, word) != 0;
    };
    if (is_among({"-r", "-i", "-Ur", "-relocatable", "--relocatable", "--no-dynamic-linker"})) return false;
    if (is_among({"-static", "--static", "-Bstatic", "-dn", "-non_shared"})) is_static = true;
    if (is_among({"-Bdynamic", "-dy", "-call_shared"})) is_static = false;
    is_x86_64 |= word == "elf_x86_64";
  }
  return is_x86_64 && !is_static;
}

/// A library among the arguments makes Clang link, even when it was only asked a question such as -v.
Command flags_to_link_ferry(const Command& command) {
  const Command link = plainly_does_not_link(command) ? Command() : link_command(command);
  if (!can_take_shared_library(link)) return {};
  const std::string libraries = runtime::library_folder();
  // Objects register with the library through weak references, which alone would not keep it. A program that
  // does without libc gets it only by calling it.
  const char* need = std::ranges::count(link, "-lc") != 0 ? "--no-as-needed" : "--as-needed";
  return {"-L" + libraries, "-Xlinker", "-rpath=" + libraries,
          fmt::format("-Wl,--push-state,{},-lferry,--pop-state", need)};
}

/// Takes ferry's one flag of its own out of the command.
bool take_offload_flag(Command& command) {
  const auto files = std::ranges::find(command, "--");
  const auto kept = std::remove(command.begin(), files, "--offload");
  const bool was_given = kept != files;
  command.erase(kept, files);
  return was_given;
}

void insert_quietly(Command& command, Command::const_iterator place, Command flags) {
  flags.insert(flags.begin(), "--start-no-unused-arguments");
  flags.emplace_back("--end-no-unused-arguments");
  command.insert(place, flags.begin(), flags.end());
}

}  // namespace

void run_compiler(bool cxx, std::span<char* const> arguments) {
  Command command{runtime::find_clang()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  if (command.size() > 1 && command[1].starts_with("-cc1")) become(std::move(command));
  if (cxx) command.insert(command.begin() + 1, "--driver-mode=g++");
  const bool offloads = take_offload_flag(command);

  // These come last, so that the user's folders are searched first. After "--" there are only files.
  Command last = runtime::own_compiler_flags();
  const Command to_link = flags_to_link_ferry(command);
  std::ranges::copy(to_link, std::back_inserter(last));
  // Clang's reductions of wide types need it, and GCC's do not.
  if (offloads && !to_link.empty())
    last.emplace_back("-Wl,--push-state,--as-needed,-l:libatomic.so.1,--pop-state");
  insert_quietly(command, std::ranges::find(command, "--"), std::move(last));
  // Asking for remarks makes Clang keep source lines without emitting debug information.
  insert_quietly(command, command.begin() + 1,
                 {"-fpass-plugin=" + runtime::plugin_path("embed").string(), "-Rpass=ferry-lines"});
  if (offloads) {
    const auto headers = runtime::library_folder().parent_path() / "include/ferry/offload";
    // This plugin must come before the one that embeds what it has made.
    insert_quietly(
        command, command.begin() + 1,
        {"-isystem" + headers.string(), "-fpass-plugin=" + runtime::plugin_path("offload").string()});
    // Programs that are built with GCC have this fault, which Clang 19 made an error.
    insert_quietly(command, command.begin() + 1, {"-Wno-error=missing-template-arg-list-after-template-kw"});
  }
  become(std::move(command));
}

}  // namespace ferry::cli
