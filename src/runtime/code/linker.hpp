// Turns object files into shared libraries, with the system's linker and the command that Clang would give
// it.
//
// Clang takes as long to start as the linker does to link. So it is asked only once, while ferry compiles.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process/subprocess.hpp"

namespace ferry::runtime {

/// Whether it is an -l or an -L option.
bool is_link_flag(std::string_view flag);

/// Make it before compiling the object.
class Linker {
 public:
  /// `flags` go to Clang, and an -L also sets a run-time path.
  explicit Linker(std::vector<std::string> flags = {});

  std::string link(std::string_view object);

 private:
  std::vector<std::string> command();
  void require_success(Subprocess& program, const MemoryFile& log) const;

  std::vector<std::string> flags_;
  MemoryFile answer_;
  std::optional<Subprocess> clang_;  // while it is being asked
};

}  // namespace ferry::runtime
