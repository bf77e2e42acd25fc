// How much of the machine this process may use.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <array>
#include <filesystem>
#include <optional>

namespace ferry::runtime {

class Cores {
 public:
  /// Those of the main thread and of this one, and all OpenMP's places if it has bound threads to single
  /// ones.
  Cores();

  /// How many threads are worth running.
  unsigned threads() const { return threads_; }
  void allow(pthread_t thread) const;

 private:
  using Mask = std::array<cpu_set_t, 8>;  // Linux has at most 8,192

  void add_openmp_places();

  Mask mask_{};
  unsigned threads_ = 1;
};

unsigned cpu_threads();

/// The cores' worth of time that the process's cgroup and those above it allow, rounded up. `process` is its
/// folder in /proc.
std::optional<unsigned> cpu_quota(const std::filesystem::path& process);

}  // namespace ferry::runtime
