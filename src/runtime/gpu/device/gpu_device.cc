#include "runtime/gpu/device/gpu_device.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "base/float_environment.hpp"
#include "runtime/gpu/device/early_start.hpp"
#include "runtime/gpu/device/host_item.hpp"
#include "runtime/gpu/device/locale.hpp"
#include "runtime/gpu/device/sequence.hpp"
#include "runtime/kernels/native.hpp"
#include "runtime/memory/admission.hpp"
#include "runtime/memory/driver_facts.hpp"
#include "runtime/memory/faults.hpp"
#include "runtime/memory/tracking.hpp"

namespace ferry::runtime {
namespace {

constexpr double driver_start_seconds = 0.4;
constexpr double compile_seconds = 0.1;

[[noreturn]] void raise_on_host(const detail::Loop& loop, const Raised& raised) {
  {
    const HostLoop on_host;
    run_natively(loop, raised.item, raised.item + 1);
  }
  throw Error(
      Cause::code,
      fmt::format(
          "{}{}item {} failed here on the GPU, by an exception, an assertion or an abort, but not when "
          "the host ran it alone; it may depend on other items, or on rounding",
          raised.line, raised.line.empty() ? "" : ": ", raised.item),
      raised.item);
}

}  // namespace

/// One launch's hold on the device.
class GpuDevice::Turn {
 public:
  Turn(GpuDevice& device, Report& report)
      : lock_(device.turn_), use_((device.start(), device.backend_->enter())), report_(report) {
    if (!device.workspace_) device.workspace_ = std::make_unique<Workspace>(*device.backend_, device.turn_);
    workspace_ = device.workspace_.get();
    workspace_->begin_launch();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    report_.bytes_to_device += std::exchange(workspace_->memory.bytes_up, 0);
    report_.bytes_from_device += std::exchange(workspace_->memory.bytes_down, 0);
    try {
      workspace_->end_launch();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a broken device fails the next launch too
    }
  }

  Workspace& workspace() { return *workspace_; }

 private:
  SignalShield shield_;
  std::scoped_lock<std::recursive_mutex> lock_;
  std::shared_ptr<void> use_;
  Report& report_;
  Workspace* workspace_ = nullptr;
};

void GpuDevice::start() {
  if (has_started_) return;
  const std::scoped_lock lock(turn_);
  if (backend_) return;
  backend_ = open_();
  start_tracking();
  // Exit handlers run latest first, so this one still has the driver. Static objects may need their memory.
  std::atexit([] { stop_keeping_blocks("the process is exiting"); });
  has_started_ = true;
}

double GpuDevice::seconds_to_get_ready(const detail::Loop& loop) {
  return (has_started_ ? 0 : driver_start_seconds) + (has_kernel(loop, name_) ? 0 : compile_seconds);
}

void GpuDevice::compile_while_starting(const LaunchRequest& request, Report& report) {
  if (has_started_ || name_.kind != DeviceName::gpu || !may_have_gpu()) return;
  const EarlyStart meanwhile([this] { start(); });
  const KernelChoice compiled(request.loop, name_, report);
}

std::optional<Raised> GpuDevice::run_parts(const LaunchRequest& request, LaunchResult& result) {
  const bool may_replace = request.sequence != nullptr && request.sequence->replace != nullptr &&
                           request.items.end - request.items.first == request.loop.count;
  if (!may_replace) compile_while_starting(request, result.report);
  Turn turn(*this, result.report);
  const bool may_repeat = request.may_queue && request.sequence == nullptr &&
                          request.loop.column_count == 0 &&
                          request.items.end - request.items.first == request.loop.count;
  if (may_repeat && repeats_.try_queue(request, turn.workspace(), result)) return std::nullopt;
  publish_locale();
  SequenceRunner sequence(request, name_, turn.workspace(), repeats_, result);
  if (may_replace && (sequence.replace_loop() || request.loop.body == nullptr)) return std::nullopt;
  Address kept_column = 0;
  DeviceMemory& memory = turn.workspace().memory;
  for (bool may_take_blocks = true; result.done < request.items.end;) {
    try {
      Transaction transaction(request, name_, turn.workspace(), result, nullptr, may_take_blocks);
      do {
        if (std::optional<Raised> raised = transaction.run()) return raised;
      } while (!transaction.commit());
      if (std::optional<Repeatable> launch = may_repeat ? transaction.as_repeatable() : std::nullopt)
        repeats_.add(request.loop.body, std::move(*launch), turn.workspace());
      if (transaction.keeps_column()) kept_column = transaction.column();
    } catch (const OutOfDeviceMemory&) {
      // A loop that copies its data can run in parts, and needs no room to save it.
      if (!std::exchange(may_take_blocks, false)) throw;
      evict_ordinary_blocks();
    }
    if (result.done < request.items.end) memory.end_launch();
  }
  if (kept_column != 0) sequence.follow_loop(kept_column);
  return std::nullopt;
}

LaunchResult GpuDevice::run(const LaunchRequest& request) {
  if (name_.kind == DeviceName::gpu && !rounds_to_nearest()) {
    throw Error(Cause::usage,
                "a GPU always rounds to nearest, and this thread does not; call fesetround(FE_TONEAREST) "
                "before the loop, or run it on the CPU");
  }
  LaunchResult result{request.items.first, {.device = name_}};
  std::optional<Raised> raised;
  try {
    raised = run_parts(request, result);
  } catch (const NeedsCpu& refusal) {
    result.refusal = refusal;
  }
  if (raised) {
    const HostItem item(request.loop, raised->item, Turn(*this, result.report).workspace().memory);
    raise_on_host(item.loop(), *raised);
  }
  return result;
}

void GpuDevice::rehearse(const detail::Loop& loop, Tracer& tracer) {
  const LaunchRequest request{loop, {0, loop.count}};
  LaunchResult result{0};
  publish_locale();
  Turn turn(*this, result.report);
  while (result.done < loop.count) {
    Transaction transaction(request, name_, turn.workspace(), result, &tracer, false);
    if (const std::optional<Raised> raised = transaction.run())
      throw Error(Cause::code, fmt::format("item {} fails", raised->item));
    transaction.undo();
    result.done = transaction.items().end;
    turn.workspace().memory.end_launch();
  }
}

}  // namespace ferry::runtime
