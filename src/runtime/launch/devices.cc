#include "runtime/launch/devices.hpp"

#include <map>

#include "base/stopwatch.hpp"
#include "base/threads/entry.hpp"
#include "runtime/cpu/cpu.hpp"
#include "runtime/gpu/cuda/cuda.hpp"
#include "runtime/gpu/device/early_start.hpp"
#include "runtime/gpu/device/gpu_device.hpp"
#include "runtime/gpu/emulated/emulated.hpp"
#include "runtime/launch/auto/automatic.hpp"
#include "runtime/launch/auto/cached_verdicts.hpp"
#include "runtime/memory/driver_facts.hpp"
#include "runtime/memory/host_traffic.hpp"

namespace ferry {
namespace runtime {
namespace {

GpuDevice& find_or_make(DeviceName name, const auto& open) {
  static std::mutex mutex;
  static auto& devices = *new std::map<int, GpuDevice>;  // one for each kind of `open`
  const std::scoped_lock lock(mutex);
  return devices.try_emplace(name.index, name, open).first->second;
}

GpuDevice& gpu_numbered(int index) {
  if (index == DeviceName::own) index = cuda::own_gpu();
  return find_or_make({DeviceName::gpu, index}, [index] { return cuda::open_backend(index); });
}

/// Finding its number may start the driver, which `auto` must not do unless it chooses the GPU.
class OwnGpu final : public Device {
 public:
  LaunchResult run(const LaunchRequest& request) override {
    try {
      gpu_ = &gpu_numbered(DeviceName::own);
    } catch (const NeedsCpu& refusal) {
      return {.done = request.items.first, .refusal = refusal};
    }
    return gpu_.load()->run(request);
  }
  double seconds_to_get_ready(const detail::Loop& loop) override {
    return (gpu_ != nullptr ? *gpu_.load() : gpu_numbered(0)).seconds_to_get_ready(loop);
  }

 private:
  std::atomic<GpuDevice*> gpu_ = nullptr;
};

class RealClocks final : public Clocks {
 public:
  double now() override { return since_start_.seconds(); }
  double spent_on_host_accesses() override { return host_traffic().seconds; }

 private:
  Stopwatch since_start_;
};

Device& own_gpu() {
  static constinit OwnGpu gpu;
  return gpu;
}

Device& automatic_device() {
  static AutomaticDevice& device = *new AutomaticDevice(cpu_device(), may_have_gpu() ? &own_gpu() : nullptr,
                                                        *new RealClocks, *new CachedVerdicts);
  [[maybe_unused]] static const int is_remembered =
      may_have_gpu() ? std::atexit([] { enter_runtime([] { device.store_verdicts(); }); }) : 0;
  return device;
}

}  // namespace

GpuDevice& emulated_device(int index) {
  return find_or_make({DeviceName::emulated, index}, emulated::open_backend);
}

Device& device_named(DeviceName name) {
  switch (name.kind) {
    case DeviceName::cpu: return cpu_device();
    case DeviceName::gpu: return name.index == DeviceName::own ? own_gpu() : gpu_numbered(name.index);
    case DeviceName::emulated: return emulated_device(std::max(name.index, 0));
    default: return automatic_device();
  }
}

std::shared_ptr<void> start_early(DeviceName name) {
  if (name.kind != DeviceName::gpu) return nullptr;
  return std::make_shared<EarlyStart>([name] { gpu_numbered(name.index).start(); });
}

}  // namespace runtime

std::vector<DeviceInfo> devices() {
  return runtime::enter_runtime([] {
    std::vector<DeviceInfo> all{{DeviceName::cpu, true, runtime::describe_cpu()}};
    for (DeviceInfo& gpu : runtime::cuda::list_gpus()) all.push_back(std::move(gpu));
    all.push_back({DeviceName::emulated, true, "the GPU's code path, run on the CPU, for testing"});
    return all;
  });
}

}  // namespace ferry
