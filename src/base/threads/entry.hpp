// What every call from the host program into the runtime goes through.
//
// A child of fork has only the thread that forked, so a lock that another held, or a static that another was
// initialising, would stay so for ever. So `fork` waits until no other thread is inside the runtime. A thread
// that runs the program's own items is outside, since they may wait for the thread that forks.
#pragma once

#include <cerrno>
#include <functional>
#include <optional>
#include <type_traits>

namespace ferry::runtime {

/// While one exists, other threads' forks wait. It leaves `errno` as it found it. They nest, and the
/// outermost must come before any lock.
class InsideRuntime {
 public:
  InsideRuntime() noexcept;
  InsideRuntime(const InsideRuntime&) = delete;
  InsideRuntime& operator=(const InsideRuntime&) = delete;
  ~InsideRuntime();

 private:
  int error_number_ = errno;
};

/// Lets forks happen while the program's own code runs. The thread must hold none of the runtime's locks.
class OutsideRuntime {
 public:
  OutsideRuntime() noexcept;
  OutsideRuntime(const OutsideRuntime&) = delete;
  OutsideRuntime& operator=(const OutsideRuntime&) = delete;
  ~OutsideRuntime();

 private:
  unsigned depth_;
};

/// Makes a thread count as inside for as long as another, which is, waits for it. ferry's wrappers then leave
/// its calls alone, since they could want a lock that the other holds.
class HelpingRuntime {
 public:
  HelpingRuntime() noexcept;
  HelpingRuntime(const HelpingRuntime&) = delete;
  HelpingRuntime& operator=(const HelpingRuntime&) = delete;
  ~HelpingRuntime();
};

bool is_inside_runtime();

/// How many forks lie between this process and the one that loaded ferry.
unsigned process_generation();

/// False in the child of a fork that could not wait for the other threads.
bool can_enter_runtime();

void run_inside_runtime(const std::function<void()>& work);

/// Returns what the work does. It runs inside the runtime, with enough stack for a GPU's driver.
template <class Work>
auto enter_runtime(Work work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    run_inside_runtime(std::ref(work));
  } else {
    std::optional<decltype(work())> result;
    run_inside_runtime([&] { result.emplace(work()); });
    return std::move(*result);
  }
}

}  // namespace ferry::runtime
