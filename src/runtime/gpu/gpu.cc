#include "runtime/gpu/gpu.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <utility>

#include "runtime/gpu/columns.hpp"
#include "runtime/gpu/transaction.hpp"
#include "runtime/native.hpp"

namespace ferry::runtime {
namespace {

constexpr std::uint64_t max_items_at_once = std::uint64_t{1} << 37;  // a grid has fewer than 2^31 blocks
constexpr std::uint64_t columns_kept = std::uint64_t{1} << 30;

struct OpenDevice {
  std::mutex mutex;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<Workspace> workspace;
};

/// Never closed: at exit the driver may have gone first.
OpenDevice& slot_of(Device device) {
  static std::mutex mutex;
  static auto& devices = *new std::map<std::pair<Device::Kind, int>, OpenDevice>;
  const std::scoped_lock lock(mutex);
  return devices[{device.kind, device.index}];
}

/// One launch's hold on a device.
class Turn {
 public:
  Turn(Device device, Report& report) : device_(slot_of(device)), lock_(device_.mutex), report_(report) {
    if (!device_.backend) {
      device_.backend =
          device.kind == Device::gpu ? open_cuda_backend(device.index) : open_emulated_backend();
    }
    device_.backend->enter();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    if (Workspace* used = device_.workspace.get()) {
      report_.bytes_to_device += std::exchange(used->memory.bytes_up, 0);
      report_.bytes_from_device += std::exchange(used->memory.bytes_down, 0);
      try {
        used->memory.end_launch();
        if (used->columns.size() > columns_kept) used->columns.release();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a broken device fails the next launch too
      }
    }
    device_.backend->leave();
  }

  Workspace& workspace() {
    if (!device_.workspace) device_.workspace = std::make_unique<Workspace>(*device_.backend);
    return *device_.workspace;
  }

 private:
  OpenDevice& device_;
  std::scoped_lock<std::mutex> lock_;
  Report& report_;
};

/// Columns too large for the device go in parts, each a transaction of its own.
std::size_t end_of_part(const Launch& launch, Workspace& workspace) {
  std::uint64_t items = std::min<std::uint64_t>(launch.end - launch.first, max_items_at_once);
  const std::uint64_t bytes = column_bytes_per_item(launch.loop);
  if (bytes != 0 && items > workspace.columns.size() / bytes) {
    items = std::clamp<std::uint64_t>((workspace.memory.available() + workspace.columns.size()) / 2 / bytes,
                                      1, items);
  }
  return launch.first + items;
}

std::optional<Raised> run_parts(Launch& launch, Device device) {
  Turn turn(device, launch.report);
  while (launch.first < launch.end) {
    const std::size_t end = end_of_part(launch, turn.workspace());
    if (std::optional<Raised> raised = run_transaction(launch, end, device, turn.workspace())) return raised;
    launch.first = end;
  }
  return std::nullopt;
}

}  // namespace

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
