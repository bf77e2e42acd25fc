#include "runtime/gpu/device/early_start.hpp"

#include <dlfcn.h>

#include <system_error>

#include "base/threads/entry.hpp"

namespace ferry::runtime {

EarlyStart::EarlyStart(std::function<void()> start) {
  try {
    thread_ = std::thread([start = std::move(start), claimed = claimed_] {
      // A caller inside a library's initialiser holds the dynamic linker's lock, which the driver needs. Then
      // this waits here, holding nothing, and the caller starts the GPU itself.
      dlopen(nullptr, RTLD_LAZY);
      try {
        if (!claimed->test_and_set()) run_inside_runtime(start);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      }
    });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): with no thread to spare, it is late
  }
}

EarlyStart::~EarlyStart() {
  if (!thread_.joinable()) return;
  if (claimed_->test_and_set()) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

}  // namespace ferry::runtime
