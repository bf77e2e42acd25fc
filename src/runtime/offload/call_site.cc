// The launches of the standard algorithms. What a device refuses goes on on the CPU, from where it stopped.
#include "ferry/execution/call_site.hpp"

#include <fmt/format.h>

#include <utility>

#include "ferry/offload.hpp"
#include "runtime/cpu/cpu.hpp"
#include "runtime/launch/detour.hpp"
#include "runtime/launch/devices.hpp"
#include "runtime/offload/offload.hpp"

namespace ferry {
namespace runtime {
namespace {

thread_local const detail::CallSite* current_site = nullptr;

std::string describe_site() { return fmt::format("{}:{}", current_site->file, current_site->line); }

LaunchResult run_anywhere(DeviceName device, const LaunchRequest& request) {
  // An algorithm whose sequence of kernels fails tries again with plain loops.
  const bool is_only_sequence = request.loop.body == nullptr;
  LaunchRequest rest = request;
  if (!report_known_refusal(request.loop, device, describe_site)) {
    LaunchResult result = device_named(device).run(request);
    if (!result.refusal || is_only_sequence) return result;
    report_refusal(request.loop, device, *result.refusal, describe_site());
    rest.items.first = result.done;
  }
  if (is_only_sequence) return {request.items.first};
  LaunchResult result = cpu_device().run(rest);
  result.report.reason = "the device cannot run this loop";
  return result;
}

LaunchResult run_at_site(DeviceName device, const LaunchRequest& request) {
  LaunchResult result = run_anywhere(device, request);
  if (request.wants_line) result.line = describe_site();
  note_if_queued(result.finish);
  return result;
}

}  // namespace
}  // namespace runtime

const detail::CallSite* detail::exchange_call_site(const CallSite* site) noexcept {
  runtime::detour = site != nullptr ? runtime::run_at_site : nullptr;
  return std::exchange(runtime::current_site, site);
}

void detail::stay_in_order(const char* reason) { stay_on_host(runtime::describe_site().c_str(), reason); }

}  // namespace ferry
