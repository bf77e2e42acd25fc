// Finds a kernel that fits a launch: in this process, in the cache, in its object file, or from the compiler.
//
// One loop has a family of kernels, which differ in the types and targets that they were specialised on.
#pragma once

#include <functional>

#include "base/device_name.hpp"
#include "base/needs_cpu.hpp"
#include "ferry/report.hpp"
#include "runtime/kernels/kernel.hpp"

namespace ferry::runtime {

class KernelFamily;

/// The kernel that a launch is using, as that changes from round to round.
class KernelChoice {
 public:
  /// Throws NeedsCpu if there is no IR for the loop's body. It counts compilations in the report.
  KernelChoice(const detail::Loop& loop, DeviceName device, Report& report, bool is_traced = false);

  Kernel& kernel() const { return *kernel_; }
  const std::shared_ptr<Kernel>& shared_kernel() const { return kernel_; }
  const Arguments& arguments() const { return arguments_; }

  /// Chooses again, since the host's memory has changed.
  void rebind();
  /// Replaces the kernel, which has proved wrong, by one compiled with these hints.
  void recompile(abi::Hints hints);
  /// The same, because the loop writes to places that the kernel took for constant.
  void thaw(const std::vector<Interval>& written);
  /// If the kernel has premises, chooses one without for the rest of the launch, and returns true.
  bool drop_premises();

  /// Runs `load` unless the kernel has its device's state already, and returns that state.
  DeviceState& device_state(const std::function<std::unique_ptr<DeviceState>()>& load);

 private:
  bool try_family();
  bool try_general_precompiled();
  void replace(abi::Hints hints);
  void compile(abi::Hints hints);

  const detail::Loop& loop_;
  Report& report_;
  abi::KernelRequest request_;
  std::shared_ptr<KernelFamily> family_;
  std::shared_ptr<Kernel> kernel_;
  Arguments arguments_;
  bool allows_premises_ = true;
};

/// Whether this process has run the loop on that device.
bool has_kernel(const detail::Loop& loop, DeviceName device);
abi::KernelRequest request_for(const detail::Loop& loop, DeviceName device);
abi::Kernel run_compiler(const abi::KernelRequest& request, const abi::Program& program);
/// Gives the compilation a folder of its own under FERRY_DUMP.
void dump_stages(abi::KernelRequest& request, abi::Hash family);

}  // namespace ferry::runtime
