#include "runtime/linker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <iomanip>
#include <sstream>
#include <utility>

#include "ferry/error.hpp"
#include "runtime/cache.hpp"
#include "runtime/toolchain.hpp"

namespace ferry::runtime {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

constexpr const char* input_mark = "ferry-input";
constexpr const char* output_mark = "ferry-output";

/// The command for no flags, once Clang has told it.
std::atomic<const Command*> plain_command = nullptr;

class ScratchFolder {
 public:
  ScratchFolder() {
    std::error_code problem;
    std::string name = fs::temp_directory_path(problem) / "ferry-XXXXXX";
    if (problem || mkdtemp(name.data()) == nullptr) {
      throw Error(Cause::environment, "cannot make a temporary folder; set TMPDIR to a writable one");
    }
    path = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

pid_t start_program(Command command, const fs::path& log) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_TRUNC, 0);
  pid_t child = 0;
  const int problem = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0) {
    throw Error(Cause::environment, fmt::format("cannot run {}: {}", command[0], std::strerror(problem)));
  }
  return child;
}

/// The host may reap its children itself, so only its output says whether the program succeeded.
void wait_for(pid_t child) {
  while (child != 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

/// Clang's -### puts the command on a line of its own, with each word in quotes.
Command parse_command(const std::string& answer) {
  std::istringstream words(answer.substr(std::min(answer.find("\n \""), answer.size())));
  Command command;
  for (std::string word; words >> std::quoted(word);) command.push_back(word);
  return command;
}

}  // namespace

bool is_link_flag(std::string_view flag) { return flag.starts_with("-l") || flag.starts_with("-L"); }

Linker::Log::Log() : file(memfd_create("ferry", MFD_CLOEXEC)), path(fmt::format("/proc/self/fd/{}", file)) {}
Linker::Log::~Log() { close(file); }

Linker::Linker(std::vector<std::string> flags) : flags_(std::move(flags)) {
  if (flags_.empty() && plain_command != nullptr) return;
  Command question{find_clang(), "-###", "--driver-mode=g++", "-shared", "-Xlinker",
                   input_mark,   "-o",   output_mark};
  for (const std::string& flag : flags_) {
    question.push_back(flag);
    if (flag.starts_with("-L")) {
      question.insert(question.end(), {"-Xlinker", "-rpath=" + fs::absolute(flag.substr(2)).string()});
    }
  }
  question.insert(question.end(), {"-Wl,--as-needed", "-lmvec", "-latomic"});
  clang_ = start_program(std::move(question), log_.path);
}

Linker::~Linker() { wait_for(clang_); }

std::string Linker::link(std::string_view object) {
  const ScratchFolder scratch;
  const fs::path input = scratch.path / "code.o";
  const fs::path output = scratch.path / "code.so";
  if (!write_file(input, object)) {
    throw Error(Cause::environment, fmt::format("cannot write {}: {}", input.string(), std::strerror(errno)));
  }
  Command words = command();
  std::ranges::replace(words, input_mark, input.string());
  std::ranges::replace(words, output_mark, output.string());
  wait_for(start_program(std::move(words), log_.path));
  std::optional<std::string> library = read_file(output);
  if (!library || library->empty()) fail();
  return std::move(*library);
}

Command Linker::command() {
  if (clang_ == 0) return *plain_command;
  wait_for(std::exchange(clang_, 0));
  Command words = parse_command(read_file(log_.path).value_or(""));
  if (words.empty()) fail();
  if (flags_.empty()) plain_command = new Command(words);
  return words;
}

void Linker::fail() const {
  throw Error(std::ranges::none_of(flags_, is_link_flag) ? Cause::environment : Cause::code,
              "the linker failed:\n" + read_file(log_.path).value_or(""));
}

}  // namespace ferry::runtime
