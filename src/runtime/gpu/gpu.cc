#include "runtime/gpu/gpu.hpp"

#include <fmt/format.h>

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "runtime/gpu/early_start.hpp"
#include "runtime/gpu/locale.hpp"
#include "runtime/gpu/own_gpu.hpp"
#include "runtime/gpu/transaction.hpp"
#include "runtime/kernel_choice.hpp"
#include "runtime/native.hpp"

namespace ferry::runtime {
namespace {

constexpr std::uint64_t largest_buffer_kept = std::uint64_t{4} << 30;

std::atomic<bool> gpu_started = false;

struct OpenDevice {
  std::recursive_mutex mutex;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<Workspace> workspace;
};

/// Never closed: at exit the driver may have gone first.
OpenDevice& slot_of(Device device) {
  static std::mutex mutex;
  static auto& devices = *new std::map<std::pair<Device::Kind, int>, OpenDevice>;
  const std::scoped_lock lock(mutex);
  return devices[{device.kind, numbered(device).index}];
}

Backend& backend_of(OpenDevice& slot, Device device) {
  if (!slot.backend) {
    slot.backend =
        device.kind == Device::gpu ? open_cuda_backend(numbered(device).index) : open_emulated_backend();
    if (device.kind == Device::gpu) gpu_started = true;
  }
  return *slot.backend;
}

/// One launch's hold on a device.
class Turn {
 public:
  Turn(Device device, Report& report)
      : device_(slot_of(device)), lock_(device_.mutex), use_(backend_of(device_, device)), report_(report) {
    if (!device_.workspace) device_.workspace = std::make_unique<Workspace>(*device_.backend, device_.mutex);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    Workspace& used = workspace();
    report_.bytes_to_device += std::exchange(used.memory.bytes_up, 0);
    report_.bytes_from_device += std::exchange(used.memory.bytes_down, 0);
    try {
      used.memory.end_launch();
      for (Buffer* buffer : {&used.columns, &used.saved_arrays}) {
        if (buffer->size() > largest_buffer_kept) buffer->release();
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a broken device fails the next launch too
    }
  }

  Workspace& workspace() { return *device_.workspace; }

 private:
  OpenDevice& device_;
  std::scoped_lock<std::recursive_mutex> lock_;
  Backend::Use use_;
  Report& report_;
};

std::optional<Raised> run_parts(Launch& launch, Device device) {
  publish_locale();
  if (device.kind == Device::gpu && !gpu_started && may_have_gpu()) {
    const EarlyStart start(device);
    const KernelChoice compiled_meanwhile(launch, device);
  }
  Turn turn(device, launch.report);
  while (launch.first < launch.end) {
    if (std::optional<Raised> raised = run_transaction(launch, device, turn.workspace())) return raised;
    if (launch.first < launch.end) turn.workspace().memory.end_launch();
  }
  return std::nullopt;
}

}  // namespace

bool has_started_gpu() { return gpu_started; }

void start_gpu(Device device) {
  OpenDevice& slot = slot_of(device);
  const std::scoped_lock lock(slot.mutex);
  backend_of(slot, device);
}

void run_on_gpu(Launch& launch, Device device) {
  const std::optional<Raised> raised = run_parts(launch, device);
  if (!raised) return;
  if (launch.rehearsal) throw Error(Cause::code, fmt::format("item {} fails", raised->item));
  run_natively(launch.loop, raised->item, raised->item + 1);
  throw Error(
      Cause::code,
      fmt::format(
          "{}{}item {} failed here on the GPU, by an exception, an assertion or an abort, but not when "
          "the host ran it alone; it may depend on other items, or on rounding",
          raised->line, raised->line.empty() ? "" : ": ", raised->item),
      raised->item);
}

}  // namespace ferry::runtime
