// Runs the kernels of a detail::Sequence, each as a transaction, within one turn on the device.
#pragma once

#include <vector>

#include "runtime/gpu/mirror/workspace.hpp"
#include "runtime/gpu/transaction/repeats.hpp"

namespace ferry::runtime {

class SequenceRunner final : public detail::Card {
 public:
  /// The kernels' costs are added to `result`.
  SequenceRunner(const LaunchRequest& request, DeviceName device, Workspace& workspace, Repeats& repeats,
                 LaunchResult& result)
      : request_(request), device_(device), workspace_(workspace), repeats_(repeats), result_(result) {}

  /// Returns whether the sequence has done the loop's work.
  bool replace_loop();
  void follow_loop(Address column);

  std::size_t enough_items() const override { return 3 * workspace_.memory.backend().resident_threads(); }
  Address reserve(std::size_t bytes) override;
  Address mailbox() override { return workspace_.memory.backend().mailbox(); }
  bool run(const detail::Loop& loop, const detail::Tiling& tiling) override;
  void fetch(void* to, Address from, std::size_t bytes) override;

 private:
  bool transact(const LaunchRequest& request, LaunchResult& result);
  void add(LaunchResult& kernel, std::size_t items);
  void end();

  const LaunchRequest& request_;
  DeviceName device_;
  Workspace& workspace_;
  Repeats& repeats_;
  LaunchResult& result_;
  std::vector<std::function<double()>> queued_;
  double waited_seconds_ = 0;  // of the other kernels
};

}  // namespace ferry::runtime
