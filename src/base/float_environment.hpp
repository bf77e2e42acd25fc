// The calling thread's rounding mode, traps and exception flags, which are meant for its items and not for
// ferry.
#pragma once

#include <atomic>
#include <cfenv>

namespace ferry::runtime {

/// While one exists, the thread has the environment that a program starts with.
class DefaultEnvironment {
 public:
  DefaultEnvironment();
  DefaultEnvironment(const DefaultEnvironment&) = delete;
  DefaultEnvironment& operator=(const DefaultEnvironment&) = delete;
  ~DefaultEnvironment();

 private:
  std::fenv_t callers_{};
};

/// While one exists, just these exceptions trap on the thread. Each is an FE_ constant.
class Traps {
 public:
  explicit Traps(int exceptions);
  Traps(const Traps&) = delete;
  Traps& operator=(const Traps&) = delete;
  ~Traps();

  /// Those that trapped before.
  int outer() const { return outer_; }

 private:
  unsigned sse_masks_;
  unsigned short x87_control_;
  int outer_;
  bool is_change_;
};

/// Masks the caller's traps for the length of a launch, and remembers them for its items.
class HeldTraps {
 public:
  HeldTraps();
  static int of_this_thread();

 private:
  Traps none_{0};
};

bool rounds_to_nearest();

/// Brings the flags that items raise on other threads to the caller.
class RaisedFlags {
 public:
  /// Any thread calls this after its items.
  void collect();
  void give_to_this_thread() const;

 private:
  std::atomic<int> flags_ = 0;
};

}  // namespace ferry::runtime
