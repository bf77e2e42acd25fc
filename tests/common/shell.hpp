// Tests that use files and run commands, as a user would.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

namespace ferry::test {

/// An empty folder, which is the current one for as long as this lasts.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::filesystem::create_directories(folder_);
    std::filesystem::current_path(folder_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::current_path(folder_.parent_path(), ignored);
    std::filesystem::remove_all(folder_, ignored);
  }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "ferry-test-" + std::to_string(getpid());
};

inline std::string save(const std::string& name, std::string_view bytes) {
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

inline std::string contents(const std::string& name) {
  std::ifstream file(name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

inline void PrintTo(const Outcome& outcome, std::ostream* stream) {  // NOLINT(readability-identifier-naming)
  *stream << "status " << outcome.status << "\nstdout: " << outcome.out << "\nstderr: " << outcome.err;
}

/// Runs a bash script in the current folder, with the built `ferry` on its PATH. $root is the source tree.
inline Outcome shell(const std::string& script) {
  save(".script", "set -o pipefail\n" + script);
  setenv("bin", FERRY_BIN, 1);
  setenv("root", FERRY_ROOT, 1);
  // NOLINTNEXTLINE(bugprone-command-processor): a shell is what is wanted
  const int status = std::system("PATH=$bin:$PATH bash .script </dev/null >.out 2>.err");
  return {WEXITSTATUS(status), contents(".out"), contents(".err")};
}

template <class Text>
auto prints(const Text& out) {
  return testing::FieldsAre(0, out, "");
}

inline auto fails(int status, const std::string& message) {
  return testing::FieldsAre(status, "", testing::HasSubstr(message));
}

}  // namespace ferry::test
