#include "runtime/gpu/cuda/kernel_times.hpp"

#include <bit>
#include <utility>

namespace ferry::runtime::cuda {
namespace {

constexpr unsigned timed_first_launches = 3;
constexpr unsigned launches_between_timings = 64;
constexpr unsigned short_launches_between_timings = 1024;  // since a timer splits a bundle
constexpr double always_timed_seconds = 2e-3;

}  // namespace

KernelTimes::Size& KernelTimes::size_of(std::uint64_t items) {
  constexpr int leading_bits = 4;
  const int dropped = std::max(static_cast<int>(std::bit_width(items)) - leading_bits, 0);
  return sizes_[items >> dropped << dropped];
}

Timer* KernelTimes::next_launch(std::uint64_t items) {
  Size& size = *(latest_ = &size_of(items));
  const unsigned number = size.launches++;
  const double least_timed = std::exchange(was_asked_, false) ? long_seconds : always_timed_seconds;
  const bool is_short = size.seconds != 0 && size.seconds < long_seconds / 4;
  const bool is_due = number < timed_first_launches || std::has_single_bit(number) ||
                      number % (is_short ? short_launches_between_timings : launches_between_timings) == 0;
  if (!is_due && size.seconds <= least_timed) return nullptr;
  if (is_due && size.is_timing && size.timer.ended.has_passed()) size.seconds = size.timer.seconds();
  size.is_timing = true;
  return &size.timer;
}

Timer& KernelTimes::next_timed_launch(std::uint64_t items) {
  latest_ = &size_of(items);
  latest_->is_timing = true;
  return latest_->timer;
}

void KernelTimes::note(std::uint64_t items, double seconds) {
  latest_ = &size_of(items);
  latest_->is_timing = false;
  latest_->seconds = seconds;
}

double KernelTimes::latest_seconds() {
  if (latest_ == nullptr) return 0;
  was_asked_ = true;
  if (std::exchange(latest_->is_timing, false)) latest_->seconds = latest_->timer.seconds();
  return latest_->seconds;
}

void KernelTimes::abandon() {
  for (auto& [items, size] : sizes_) size.timer.abandon();
}

}  // namespace ferry::runtime::cuda
