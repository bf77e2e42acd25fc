#include "runtime/launch/devices.hpp"

#include <map>

#include "runtime/cpu.hpp"
#include "runtime/entry.hpp"
#include "runtime/gpu/cuda/cuda.hpp"
#include "runtime/gpu/device/early_start.hpp"
#include "runtime/gpu/device/gpu_device.hpp"
#include "runtime/gpu/emulated/emulated.hpp"
#include "runtime/launch/automatic.hpp"
#include "runtime/launch/cached_verdicts.hpp"
#include "runtime/memory/driver_facts.hpp"
#include "runtime/memory/host_traffic.hpp"
#include "runtime/stopwatch.hpp"

namespace ferry {
namespace runtime {
namespace {

GpuDevice& find_or_make(Device name, const auto& open) {
  static std::mutex mutex;
  static auto& devices = *new std::map<int, GpuDevice>;  // one for each kind of `open`
  const std::scoped_lock lock(mutex);
  return devices.try_emplace(name.index, name, open).first->second;
}

GpuDevice& gpu_numbered(int index) {
  if (index == Device::own) index = cuda::own_gpu();
  return find_or_make({Device::gpu, index}, [index] { return cuda::open_backend(index); });
}

/// Finding its number may start the driver, which `auto` must not do unless it chooses the GPU.
class OwnGpu final : public Executor {
 public:
  LaunchResult run(const LaunchRequest& request) override {
    try {
      gpu_ = &gpu_numbered(Device::own);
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

Executor& own_gpu() {
  static constinit OwnGpu gpu;
  return gpu;
}

Executor& automatic_device() {
  static AutomaticDevice& device = *new AutomaticDevice(cpu_device(), may_have_gpu() ? &own_gpu() : nullptr,
                                                        *new RealClocks, *new CachedVerdicts);
  [[maybe_unused]] static const int is_remembered =
      may_have_gpu() ? std::atexit([] { enter_runtime([] { device.store_verdicts(); }); }) : 0;
  return device;
}

}  // namespace

GpuDevice& emulated_device(int index) {
  return find_or_make({Device::emulated, index}, emulated::open_backend);
}

Executor& device_named(Device name) {
  switch (name.kind) {
    case Device::cpu: return cpu_device();
    case Device::gpu: return name.index == Device::own ? own_gpu() : gpu_numbered(name.index);
    case Device::emulated: return emulated_device(std::max(name.index, 0));
    default: return automatic_device();
  }
}

std::shared_ptr<void> start_early(Device name) {
  if (name.kind != Device::gpu) return nullptr;
  return std::make_shared<EarlyStart>([name] { gpu_numbered(name.index).start(); });
}

}  // namespace runtime

std::vector<DeviceInfo> devices() {
  return runtime::enter_runtime([] {
    std::vector<DeviceInfo> all{{Device::cpu, true, runtime::describe_cpu()}};
    for (DeviceInfo& gpu : runtime::cuda::list_gpus()) all.push_back(std::move(gpu));
    all.push_back({Device::emulated, true, "the GPU's code path, run on the CPU, for testing"});
    return all;
  });
}

}  // namespace ferry
