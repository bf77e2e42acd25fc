// What happens when the process is interrupted, or the user's code brings it down.
#pragma once

#include <string>

namespace ferry::cli {

/// From now on an interruption removes unfinished output, a closed pipe ends the process quietly, and the
/// limit on a file's size is reported like a full disk.
void handle_signals();

/// While one exists, a crash or a call to `exit` is the fault of `culprit`: it is reported plainly, and the
/// process ends with status 1.
class RunningUserCode {
 public:
  explicit RunningUserCode(std::string culprit);
  RunningUserCode(const RunningUserCode&) = delete;
  RunningUserCode& operator=(const RunningUserCode&) = delete;
  ~RunningUserCode();

 private:
  std::string culprit_;
};

}  // namespace ferry::cli
