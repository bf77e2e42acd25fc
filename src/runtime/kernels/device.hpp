// What runs loops: a request goes in, and a result comes out.
#pragma once

#include <functional>
#include <optional>

#include "base/device_name.hpp"
#include "base/needs_cpu.hpp"
#include "ferry/loop.hpp"
#include "ferry/reduce.hpp"
#include "ferry/report.hpp"
#include "format/device.hpp"

namespace ferry::runtime {

struct LaunchRequest {
  const detail::Loop& loop;
  abi::Items items;
  unsigned threads = 0;                           // on the CPU; 0 for all
  detail::Number summed = detail::Number::other;  // what its one column holds, if only their sum matters
  bool may_queue = false;                         // the call may return before the device has finished
  bool wants_blocks = false;                      // in the result
  bool wants_line = false;                        // the same
};

struct LaunchResult {
  std::size_t done;  // the items before this one have run
  Report report;
  std::optional<NeedsCpu> refusal;  // why the others have not
  std::size_t left_to_sum = 0;      // if the device has begun the sum
  /// Set if the device is still at work. It waits, and returns the kernel's seconds.
  std::function<double()> finish;

  std::string line;                   // FILE:LINE of the loop, if that is known
  std::vector<abi::Interval> blocks;  // the blocks that the loop is known to use
  const char* why_copied = nullptr;   // why one of them did not stay on the device
  bool has_placed_blocks = false;     // so its time says little of later launches
};

class Device {
 public:
  /// Throws an item's exception, or a failure that the CPU would meet too.
  virtual LaunchResult run(const LaunchRequest& request) = 0;
  /// About how long the device must first spend on starting and on compiling, should it be given the loop
  /// now.
  virtual double seconds_to_get_ready(const detail::Loop& /*loop*/) { return 0; }

 protected:
  ~Device() = default;
};

}  // namespace ferry::runtime
