// The runtime's side of interface/callee.hpp. The thread that first meets a function compiles it, or takes it
// from the cache, in the middle of its item.
#pragma once

namespace ferry::runtime {

/// While one exists, this thread is the one that the launch's workers are helping. It may be inside a
/// library's initialiser, and then it alone can use the dynamic linker.
class LaunchingThread {
 public:
  LaunchingThread();
  LaunchingThread(const LaunchingThread&) = delete;
  LaunchingThread& operator=(const LaunchingThread&) = delete;
  ~LaunchingThread();
};

}  // namespace ferry::runtime
