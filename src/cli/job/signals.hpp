// What happens when the process is interrupted, or the user's code brings it down.
#pragma once

#include <functional>
#include <string>

namespace ferry::cli {

/// From now on an interruption removes unfinished output, a closed pipe ends the process quietly, and the
/// limit on a file's size is reported like a full disk.
void handle_signals();

/// While one exists, a crash or a call to `exit` is the fault of `culprit`: it is reported plainly, and the
/// process ends with status 1. `elaborate` adds lines to the report. It may allocate, since it is called only
/// once the essentials have been said.
class RunningUserCode {
 public:
  explicit RunningUserCode(std::string culprit, std::function<std::string()> elaborate = {});
  RunningUserCode(const RunningUserCode&) = delete;
  RunningUserCode& operator=(const RunningUserCode&) = delete;
  ~RunningUserCode();

  [[noreturn]] void report(const char* what) const;

 private:
  std::string culprit_;
  std::function<std::string()> elaborate_;
};

}  // namespace ferry::cli
