// The driver takes some tenths of a second to start, which is time enough to compile.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

namespace ferry::runtime {

/// Starts a GPU on another thread. The launch meets a failure again,
/// and reports it.
class EarlyStart {
 public:
  explicit EarlyStart(std::function<void()> start);
  EarlyStart(const EarlyStart&) = delete;
  EarlyStart& operator=(const EarlyStart&) = delete;
  /// Waits for a start that has begun, since the process must not exit in the middle of one.
  ~EarlyStart();

 private:
  std::shared_ptr<std::atomic_flag> claimed_ = std::make_shared<std::atomic_flag>();
  std::thread thread_;
};

}  // namespace ferry::runtime
