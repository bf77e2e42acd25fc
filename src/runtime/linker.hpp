// Turns object files into shared libraries, with the system's linker and the command that Clang would give
// it.
//
// Clang takes as long to start as the linker does to link. So it is asked only once, while ferry compiles.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ferry::runtime {

/// Whether it is an -l or an -L option.
bool is_link_flag(std::string_view flag);

/// Make it before compiling the object.
class Linker {
 public:
  /// `flags` go to Clang, and an -L also sets a run-time path.
  explicit Linker(std::vector<std::string> flags = {});
  Linker(const Linker&) = delete;
  Linker& operator=(const Linker&) = delete;
  ~Linker();

  std::string link(std::string_view object);

 private:
  /// The standard error of Clang, and then of the linker. It is in memory, so an interruption leaves nothing.
  struct Log {
    Log();
    ~Log();
    int file;
    std::filesystem::path path;
  };

  std::vector<std::string> command();
  [[noreturn]] void fail() const;

  std::vector<std::string> flags_;
  Log log_;
  pid_t clang_ = 0;  // while it is being asked
};

}  // namespace ferry::runtime
