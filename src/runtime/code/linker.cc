#include "runtime/code/linker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <filesystem>
#include <iomanip>
#include <sstream>
#include <utility>

#include "ferry/error.hpp"
#include "runtime/code/cache.hpp"
#include "runtime/code/toolchain.hpp"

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

/// Clang's -### puts the command on a line of its own, with each word in quotes.
Command parse_command(const std::string& answer) {
  std::istringstream words(answer.substr(std::min(answer.find("\n \""), answer.size())));
  Command command;
  for (std::string word; words >> std::quoted(word);) command.push_back(word);
  return command;
}

}  // namespace

bool is_link_flag(std::string_view flag) { return flag.starts_with("-l") || flag.starts_with("-L"); }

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
  // A wheel brings libatomic, since Red Hat's GCC comes without it.
  if (const std::string own = library_folder(); fs::exists(own + "/libatomic.so"))
    question.insert(question.end(), {"-L" + own, "-Xlinker", "-rpath=" + own});
  question.insert(question.end(), {"-Wl,--as-needed", "-lmvec", "-latomic"});
  const MemoryFile nothing;
  clang_.emplace(std::move(question), std::array{&nothing, &std::as_const(answer_), &std::as_const(answer_)});
}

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
  const MemoryFile nothing;
  const MemoryFile log;
  Subprocess linker(std::move(words), std::array{&nothing, &log, &log});
  require_success(linker, log);
  std::optional<std::string> library = read_file(output);
  if (!library || library->empty()) throw Error(Cause::environment, "cannot read the linker's output");
  return std::move(*library);
}

Command Linker::command() {
  if (!clang_) return *plain_command;
  require_success(*clang_, answer_);
  Command words = parse_command(answer_.contents());
  if (words.empty()) throw Error(Cause::environment, "Clang names no linker:\n" + answer_.contents());
  if (flags_.empty()) plain_command = new Command(words);
  return words;
}

void Linker::require_success(Subprocess& program, const MemoryFile& log) const {
  const std::optional<int> status = program.wait();
  if (status == 0) return;
  if (!status) throw Error(Cause::environment, "the linker was killed:\n" + log.contents());
  throw Error(std::ranges::none_of(flags_, is_link_flag) ? Cause::environment : Cause::code,
              "the linker failed:\n" + log.contents());
}

}  // namespace ferry::runtime
