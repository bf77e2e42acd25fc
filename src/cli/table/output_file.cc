#include "cli/table/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <random>
#include <utility>

#include "cli/table/messages.hpp"

namespace ferry::cli {
namespace {

// Global for the sake of signal handlers. A command writes one file at a time.
std::array<char, PATH_MAX> hidden_name;
std::atomic<bool> hidden_name_in_use = false;

const char* choose_hidden_name(const std::filesystem::path& target) {
  std::random_device random;
  const std::string name = target.parent_path() / fmt::format(".ferry-{:08x}{:08x}", random(), random());
  hidden_name[name.copy(hidden_name.data(), hidden_name.size() - 1)] = '\0';
  hidden_name_in_use = true;
  return hidden_name.data();
}

}  // namespace

bool is_standard_output(const std::string& path) {
  return path.empty() || path == "-" || path == "/dev/stdout";
}

std::string output_target(const std::string& path) {
  std::error_code problem;
  std::filesystem::path target = std::filesystem::weakly_canonical(std::filesystem::absolute(path), problem);
  target = std::filesystem::weakly_canonical(target, problem);  // for a link that came after "absent/../"
  return target.empty() ? path : target.string();
}

OutputFile::OutputFile(const std::string& path) : name_(path) {
  if (is_standard_output(path)) {
    name_ = "standard output";
    return;
  }
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail_on_file("write", name_);
    return;
  }
  if (exists ? access(path.c_str(), W_OK) != 0 : errno != ENOENT) fail_on_file("write", name_);
  const std::filesystem::path target = output_target(path);
  target_ = target;
  descriptor_ = open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    descriptor_ = open(choose_hidden_name(target), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    named_ = true;
  }
  if (descriptor_ < 0) fail_on_file("write", name_);
  if (exists) fchmod(descriptor_, existing.st_mode & 0777);
}

OutputFile::~OutputFile() {
  if (descriptor_ != STDOUT_FILENO) close(descriptor_);
  if (!is_stream()) remove_unfinished_output();
}

void OutputFile::write(std::string_view bytes) {
  if (is_stream()) std::fflush(stdout);  // what the user's function printed comes first, in whole lines
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_on_file("write", name_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OutputFile::rewrite_start(std::string_view bytes) {
  if (lseek(descriptor_, 0, SEEK_SET) != 0) fail_on_file("write", name_);
  write(bytes);
}

void OutputFile::commit() {
  if (is_stream()) {
    if (descriptor_ != STDOUT_FILENO && close(std::exchange(descriptor_, -1)) != 0)
      fail_on_file("write", name_);
    return;
  }
  // Some file systems report a full disk only here.
  if (fdatasync(descriptor_) != 0) fail_on_file("write", name_);
  // A link cannot replace a file, so it takes a link and then a rename.
  const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
  if (!named_ &&
      linkat(AT_FDCWD, self.c_str(), AT_FDCWD, choose_hidden_name(target_), AT_SYMLINK_FOLLOW) != 0) {
    fail_on_file("write", name_);
  }
  if (std::rename(hidden_name.data(), target_.c_str()) != 0) fail_on_file("write", name_);
  hidden_name_in_use = false;
}

void remove_unfinished_output() {
  if (hidden_name_in_use.exchange(false)) unlink(hidden_name.data());
}

}  // namespace ferry::cli
