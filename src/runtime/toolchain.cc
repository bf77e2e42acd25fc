#include "runtime/toolchain.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <sstream>

#include "ferry/error.hpp"
#include "runtime/cache.hpp"
#include "runtime/large_stack.hpp"
#include "runtime/launch.hpp"

namespace ferry::runtime {
namespace {

namespace fs = std::filesystem;

thread_local bool compiling = false;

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

void run_program(std::vector<std::string> command, const fs::path& log) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int problem = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0)
    throw Error(Cause::environment, fmt::format("cannot run {}: {}", command[0], std::strerror(problem)));
  // The host may reap its children itself, so the output says whether the program succeeded.
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

fs::path library_folder() {
  // Found once, because the loader's name for the library may be relative to a folder that the program
  // leaves.
  static const fs::path& folder = *new fs::path([] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&library_folder), &library);
    return fs::weakly_canonical(library.dli_fname).parent_path();
  }());
  return folder;
}

[[maybe_unused]] static const bool found_at_start = !library_folder().empty();

fs::path plugin_path(std::string_view name) {
  return library_folder() / fmt::format("ferry/libferry-{}.so", name);
}

std::string toolchain_identity() {
  std::string identity = FERRY_VERSION;
  for (const fs::path& part :
       {library_folder() / "libferry.so.0", plugin_path("compiler"), plugin_path("clang")}) {
    std::error_code absent;
    identity += fmt::format(" {}@{}", fs::file_size(part, absent),
                            fs::last_write_time(part, absent).time_since_epoch().count());
  }
  return identity;
}

fs::path find_clang() {
  std::vector<fs::path> candidates{FERRY_CLANG};
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "");
  for (std::string folder; std::getline(folders, folder, ':');)
    candidates.push_back(fs::path(folder) / "clang-22");
  for (const fs::path& candidate : candidates) {
    if (access(candidate.c_str(), X_OK) == 0) return fs::canonical(candidate);
  }
  throw NeedsCpu(Cause::environment, "compiling needs Clang 22; install it, or put clang-22 on the PATH");
}

std::vector<std::string> own_compiler_flags() {
  return {"-isystem" + (library_folder().parent_path() / "include").string(),
          "--warning-suppression-mappings=" + (library_folder() / "ferry/quiet-warnings.txt").string()};
}

void* open_plugin(std::string_view name) {
  void* plugin = dlopen(plugin_path(name).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = plugin != nullptr ? dlsym(plugin, "ferry_plugin") : nullptr;
  if (entry == nullptr) {
    throw NeedsCpu(Cause::environment,
                   fmt::format("this needs code that was not compiled ahead of time, and ferry's compiler "
                               "cannot be loaded: {}",
                               dlerror()));
  }
  return reinterpret_cast<void* (*)()>(entry)();
}

bool thread_is_compiling() { return compiling; }

void run_compilation(const std::function<void()>& work) {
  if (compiling) return work();
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const std::unique_ptr<bool, void (*)(bool*)> until_done(&(compiling = true),
                                                          [](bool* flag) { *flag = false; });
  with_stack(256 << 20, work);
}

bool is_link_flag(std::string_view flag) { return flag.starts_with("-l") || flag.starts_with("-L"); }

std::string link_library(std::string_view object, const std::vector<std::string>& flags) {
  const ScratchFolder scratch;
  const fs::path input = scratch.path / "code.o";
  const fs::path output = scratch.path / "code.so";
  const fs::path log = scratch.path / "log";
  if (!write_file(input, object)) {
    throw Error(Cause::environment, fmt::format("cannot write {}: {}", input.string(), std::strerror(errno)));
  }
  std::vector<std::string> command{find_clang(), "--driver-mode=g++", "-shared", input, "-o", output};
  for (const std::string& flag : flags) {
    command.push_back(flag);
    if (flag.starts_with("-L"))
      command.insert(command.end(), {"-Xlinker", "-rpath=" + fs::absolute(flag.substr(2)).string()});
  }
  command.insert(command.end(), {"-Wl,--as-needed", "-lmvec", "-latomic"});
  run_program(std::move(command), log);
  std::optional<std::string> library = read_file(output);
  if (!library || library->empty()) {
    throw Error(std::ranges::none_of(flags, is_link_flag) ? Cause::environment : Cause::code,
                "the linker failed:\n" + read_file(log).value_or(""));
  }
  return std::move(*library);
}

}  // namespace ferry::runtime
