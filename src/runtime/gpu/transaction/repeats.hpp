// A launch that left all its data on the device and could not stop is mostly followed by many like it.
// Planning one takes longer than the driver takes to start it, so those are queued by the record of the
// first.
#pragma once

#include <unordered_map>

#include "runtime/gpu/mirror/launch_blocks.hpp"
#include "runtime/kernels/device.hpp"
#include "runtime/kernels/kernel.hpp"

namespace ferry::runtime {

struct Repeatable {
  std::shared_ptr<Kernel> kernel;
  Backend::Code* code;
  std::function<double()> finish;
  std::uint64_t items;
  abi::LaunchBlock block;
  std::vector<std::uint64_t> words;
  std::vector<SettledBlock> blocks;  // in the order of locking
};

/// Whoever uses it holds the device's turn.
class Repeats {
 public:
  void add(detail::Body body, Repeatable launch, const Workspace& workspace);
  /// False, having done nothing, unless the request has the ranges of a recorded launch, and those are still
  /// there.
  bool try_queue(const LaunchRequest& request, Workspace& workspace, LaunchResult& result);

 private:
  struct OfKernel {
    std::vector<std::uint32_t> range_words;  // the others may change freely
    std::vector<Repeatable> launches;
  };

  void drop_if_outdated(const Workspace& workspace);
  bool writes_frozen(const Repeatable& launch) const;
  bool try_queue(const Repeatable& launch, const detail::Tiling& tiling, Workspace& workspace);

  std::unordered_map<detail::Body, std::vector<OfKernel>> by_body_;
  std::pair<std::uint64_t, std::uint64_t> generations_;  // of the registry and the backend
  Arguments arguments_;
};

}  // namespace ferry::runtime
