// Runs another program, and learns how it ended.
//
// The host may ignore SIGCHLD, or reap every child itself, and then waitpid tells nothing. So a shell stands
// in between, and writes the status down.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/process/memory_file.hpp"

namespace ferry::runtime {

class Subprocess {
 public:
  static constexpr int not_found = 127;

  /// The program is looked for on the PATH, and the words reach it as they are. It has `files`, at most nine,
  /// as its descriptors from 0 up, and no others.
  Subprocess(std::vector<std::string> command, std::span<const MemoryFile* const> files);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  /// Its exit status, or nothing if it was killed.
  std::optional<int> wait();

 private:
  void reap();

  MemoryFile status_;
  pid_t shell_ = 0;
};

}  // namespace ferry::runtime
