// The only threads that the runtime works with. They start when first asked for, and a child of fork gets
// its own.
#pragma once

namespace ferry::runtime {

class ThreadPool {
 public:
  static constexpr const char* thread_name = "ferry-worker";

  /// Work that is done with or without help. It is never destroyed, since a thread may come at any later
  /// time.
  class Job {
   public:
    /// `worker` is small, and stays the same for one thread.
    virtual void help(unsigned worker) = 0;

   protected:
    ~Job() = default;
  };

  /// Has `count` threads call the job's `help`, each when it is free, which may be never. The pool grows to
  /// `size` threads for that, if the system allows. Each new one first calls `prepare`.
  static void ask(Job& job, unsigned count, unsigned size, void (*prepare)());
};

}  // namespace ferry::runtime
