#pragma once

#include <atomic>

#include "base/intervals.hpp"
#include "base/stopwatch.hpp"

namespace ferry::runtime {

/// Why the calling thread is taking pages back, for FERRY_LOG=summary.
struct HostTouch {
  const char* what = "ferry's own use";
  Address code = 0;

  auto operator<=>(const HostTouch&) const = default;
};

class Touching {
 public:
  explicit Touching(HostTouch touch);
  Touching(const Touching&) = delete;
  Touching& operator=(const Touching&) = delete;
  ~Touching();

 private:
  HostTouch outer_;
};

/// What the host's own accesses have cost, in the whole process.
struct HostTraffic {
  std::atomic<double> seconds = 0;
  std::atomic<void (*)(const HostTouch& touch, std::uint64_t bytes, double seconds)> observer = nullptr;
};
HostTraffic& host_traffic();

void note_taken_back(std::uint64_t bytes, const Stopwatch& since);

}  // namespace ferry::runtime
