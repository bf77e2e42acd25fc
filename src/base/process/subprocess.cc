#include "base/process/subprocess.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>

#include "ferry/error.hpp"

namespace ferry::runtime {
namespace {

constexpr int status_descriptor = 9;
constexpr const char* script = R"("$@" 9>&-; echo $? >&9)";
constexpr int highest_exit_status = 128;  // above it, a shell adds the number of a signal

}  // namespace

Subprocess::Subprocess(std::vector<std::string> command, std::span<const MemoryFile* const> files) {
  const std::string program = command.front();
  command.insert(command.begin(), {"/bin/sh", "-c", script, "sh"});
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  static_assert(status_descriptor < MemoryFile::lowest_descriptor,
                "or one copy could replace another's source");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; number < status_descriptor; ++number) {
    if (number < std::ssize(files)) {
      posix_spawn_file_actions_adddup2(&actions, files[number]->descriptor(), number);
    } else {
      posix_spawn_file_actions_addclose(&actions, number);
    }
  }
  posix_spawn_file_actions_adddup2(&actions, status_.descriptor(), status_descriptor);
  posix_spawn_file_actions_addclosefrom_np(&actions, status_descriptor + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int problem = posix_spawn(&shell_, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0)
    throw Error(Cause::environment, fmt::format("cannot run {}: {}", program, std::strerror(problem)));
}

Subprocess::~Subprocess() { reap(); }

void Subprocess::reap() {
  while (shell_ != 0 && waitpid(shell_, nullptr, 0) < 0 && errno == EINTR) {
  }
  shell_ = 0;
}

std::optional<int> Subprocess::wait() {
  reap();
  const std::string text = status_.contents();
  int status = highest_exit_status + 1;
  std::from_chars(text.data(), text.data() + text.size(), status);
  return status <= highest_exit_status ? std::optional(status) : std::nullopt;
}

}  // namespace ferry::runtime
