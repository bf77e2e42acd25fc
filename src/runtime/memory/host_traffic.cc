#include "runtime/memory/host_traffic.hpp"

#include <utility>

namespace ferry::runtime {
namespace {

constinit thread_local HostTouch current_touch;

}  // namespace

Touching::Touching(HostTouch touch) : outer_(std::exchange(current_touch, touch)) {}
Touching::~Touching() { current_touch = outer_; }

HostTraffic& host_traffic() {
  static constinit HostTraffic traffic;
  return traffic;
}

void note_taken_back(std::uint64_t bytes, const Stopwatch& since) {
  if (bytes == 0) return;
  const double seconds = since.seconds();
  host_traffic().seconds += seconds;
  if (const auto observer = host_traffic().observer.load()) observer(current_touch, bytes, seconds);
}

}  // namespace ferry::runtime
