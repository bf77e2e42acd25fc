// Decides whether an algorithm's passes are cut for cores or for a GPU.
#include "ferry/detail/passes.hpp"

#include "base/settings.hpp"
#include "base/threads/cores.hpp"
#include "base/threads/entry.hpp"
#include "runtime/memory/driver_facts.hpp"

namespace ferry {
namespace {

unsigned count_cores(Device device, unsigned threads, bool auto_may_move) {
  const runtime::InsideRuntime inside;
  const Options options = runtime::with_environment({device, threads});
  const Device::Kind kind = options.device.kind;
  if (kind != Device::cpu && (kind != Device::automatic || (auto_may_move && runtime::may_have_gpu())))
    return 0;
  return options.threads == 0 ? runtime::cpu_threads() : std::min(options.threads, runtime::cpu_threads());
}

}  // namespace

unsigned detail::cores_for_launch(Device device, unsigned threads) {
  return has_team() ? 0 : count_cores(device, threads, true);
}

unsigned detail::cores_unless_named(Device device, unsigned threads) {
  return count_cores(device, threads, false);
}

}  // namespace ferry
