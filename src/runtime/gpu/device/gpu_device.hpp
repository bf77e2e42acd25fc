// The `gpu` and `emulated` devices. One launch at a time runs on each.
#pragma once

#include <atomic>
#include <mutex>

#include "runtime/gpu/transaction/transaction.hpp"
#include "runtime/kernels/device.hpp"

namespace ferry::runtime {

class GpuDevice final : public Device {
 public:
  GpuDevice(DeviceName name, std::function<std::unique_ptr<Backend>()> open)
      : name_(name), open_(std::move(open)) {}

  LaunchResult run(const LaunchRequest& request) override;
  double seconds_to_get_ready(const detail::Loop& loop) override;

  /// Runs the loop with a kernel that reports its accesses, and commits nothing.
  void rehearse(const detail::Loop& loop, Tracer& tracer);
  /// Starts the driver and the device, as the first launch would.
  void start();

 private:
  class Turn;

  void compile_while_starting(const LaunchRequest& request, Report& report);
  std::optional<Raised> run_parts(const LaunchRequest& request, LaunchResult& result);

  const DeviceName name_;
  const std::function<std::unique_ptr<Backend>()> open_;
  std::recursive_mutex turn_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Workspace> workspace_;
  Repeats repeats_;
  std::atomic<bool> has_started_ = false;
};

}  // namespace ferry::runtime
