// What runs loops: a request goes in, and a result comes out.
#pragma once

#include <functional>
#include <optional>

#include "base/device_name.hpp"
#include "base/needs_cpu.hpp"
#include "ferry/detail/sequence.hpp"
#include "ferry/report.hpp"
#include "format/device.hpp"

namespace ferry::detail {
struct Stream;
}  // namespace ferry::detail

namespace ferry::runtime {

struct LaunchRequest {
  const detail::Loop& loop;
  abi::Items items;
  unsigned threads = 0;                        // on the CPU; 0 for all
  const detail::Sequence* sequence = nullptr;  // for a GPU; if the loop has no body, there is only this
  detail::Tiling tiling{};                     // of a kernel in a sequence
  bool may_queue = false;                      // the call may return before the device has finished
  bool wants_blocks = false;                   // in the result
  bool wants_line = false;                     // the same
  bool needs_no_kernel = false;                // on the CPU: the program's own code is as good
  const detail::Stream* stream = nullptr;      // on the CPU, for all of a loop
  unsigned stands_for = 1;                     // launches like it, of which the others have run without ferry
};

struct LaunchResult {
  std::size_t done;  // the items before this one have run
  Report report;
  std::optional<NeedsCpu> refusal;  // why the others have not
  std::size_t items_replaced = 0;   // what a sequence has done in place of the loop, which may be more
  /// Set if the device is still at work. It waits, and returns the kernel's seconds.
  std::function<double()> finish;

  std::string line;                   // FILE:LINE of the loop, if that is known
  std::vector<abi::Interval> blocks;  // the blocks that the loop is known to use
  const char* why_copied = nullptr;   // why one of them did not stay on the device
  bool has_placed_blocks = false;     // so its time says little of later launches
  bool rounds_as_native = false;      // known only of the CPU's kernels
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
