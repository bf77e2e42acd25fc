// How long one kernel's launches take. A pair of events costs more than a short kernel does, so few launches
// have one, and the others are taken to be like the latest of about their size.
#pragma once

#include <map>

#include "runtime/gpu/cuda/queue.hpp"

namespace ferry::runtime::cuda {

class KernelTimes {
 public:
  /// Comes before each launch. Returns the timer to put around it, if any.
  Timer* next_launch(std::uint64_t items);
  /// The same for a launch that must be timed.
  Timer& next_timed_launch(std::uint64_t items);
  /// Instead of those, after a launch that the host's clock has timed.
  void note(std::uint64_t items, double seconds);

  /// Whether a launch's time is likely to make that of its events negligible.
  bool is_long(std::uint64_t items) { return size_of(items).seconds > long_seconds; }
  /// For the latest launch, from earlier ones. 0 if that is not known.
  double expected_seconds() const { return latest_->seconds; }
  /// For the latest launch, which must have ended.
  double latest_seconds();
  /// For when the context is gone.
  void abandon();

 private:
  static constexpr double long_seconds = 1e-4;

  struct Size {
    Timer timer;
    bool is_timing = false;
    unsigned launches = 0;
    double seconds = 0;
  };

  Size& size_of(std::uint64_t items);

  std::map<std::uint64_t, Size> sizes_;  // by the leading bits of the number of items
  Size* latest_ = nullptr;
  bool was_asked_ = false;  // for the time of the launch before
};

}  // namespace ferry::runtime::cuda
