// A file that appears whole or not at all.
//
// The bytes go to a file with no name (O_TMPFILE), which the kernel discards however the process ends, and
// which gets its name on commit. Network file systems lack such files. There it has a hidden name beside the
// target, which `remove_unfinished_output` lets a signal handler delete.
#pragma once

#include <unistd.h>

#include <string>
#include <string_view>

namespace ferry::cli {

bool is_standard_output(const std::string& path);

/// The file that writing to `path` creates or replaces.
std::string output_target(const std::string& path);

class OutputFile {
 public:
  /// An empty path or "-" is standard output. That, a device and a pipe are written as the bytes come.
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  bool is_stream() const { return target_.empty(); }
  void write(std::string_view bytes);
  /// Replaces the first bytes. Not for a stream.
  void rewrite_start(std::string_view bytes);
  void commit();

 private:
  std::string name_;    // for messages
  std::string target_;  // with links resolved; empty for a stream
  int descriptor_ = STDOUT_FILENO;
  bool named_ = false;  // it has its hidden name
};

/// Safe in a signal handler.
void remove_unfinished_output();

}  // namespace ferry::cli
