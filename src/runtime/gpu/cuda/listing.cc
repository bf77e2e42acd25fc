#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "ferry/error.hpp"
#include "runtime/gpu/cuda/cuda.hpp"
#include "runtime/gpu/cuda/driver.hpp"
#include "runtime/memory/driver_facts.hpp"

namespace ferry::runtime::cuda {
namespace {

DeviceInfo describe(int index) {
  try {
    const int device = usable_device(index);
    std::array<char, 256> name{};
    std::size_t memory = 0;
    check(driver().device_name(name.data(), name.size() - 1, device), "give its name");
    check(driver().device_memory(&memory, device), "count its memory");
    return {{DeviceName::gpu, index},
            true,
            fmt::format("{}, sm_{}{}, {} multiprocessors, {} GiB", name.data(),
                        attribute(device, capability_major), attribute(device, capability_minor),
                        attribute(device, multiprocessor_count), memory >> 30)};
  } catch (const Error& error) {
    return {{DeviceName::gpu, index}, false, error.what()};
  }
}

std::vector<DeviceInfo> ask_driver() {
  std::vector<DeviceInfo> gpus;
  try {
    for (int index = 0; index < std::max(1, count_devices()); ++index) gpus.push_back(describe(index));
  } catch (const Error& error) {
    gpus.push_back({DeviceName::gpu, false, error.what()});
  }
  return gpus;
}

/// In memory that a child shares.
struct Answer {
  struct Gpu {
    DeviceName device;
    bool available;
    std::array<char, 500> description;
  };

  std::array<Gpu, 256> gpus;
  std::atomic<std::size_t> count;
};

/// Empty if there could be no child.
std::vector<DeviceInfo> ask_in_child() {
  void* shared = mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return {};
  Answer& answer = *static_cast<Answer*>(shared);
  const pid_t child = fork();
  if (child == 0) {
    const std::vector<DeviceInfo> gpus = ask_driver();
    const std::size_t count = std::min(gpus.size(), answer.gpus.size());
    for (std::size_t k = 0; k < count; ++k) {
      answer.gpus.at(k) = {gpus[k].device, gpus[k].available, {}};
      gpus[k].description.copy(answer.gpus.at(k).description.data(), sizeof(Answer::Gpu::description) - 1);
    }
    answer.count = count;
    _exit(0);
  }
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  std::vector<DeviceInfo> gpus;
  for (const Answer::Gpu& gpu : std::span(answer.gpus).first(answer.count))
    gpus.push_back({gpu.device, gpu.available, gpu.description.data()});
  munmap(shared, sizeof(Answer));
  return gpus;
}

}  // namespace

std::vector<DeviceInfo> list_gpus() {
  if (!may_have_gpu() || is_driver_loaded()) return ask_driver();
  // No lock is held across the fork, which waits for other threads to leave the runtime.
  static constinit std::atomic<const std::vector<DeviceInfo>*> known = nullptr;
  if (known == nullptr) known = new std::vector(ask_in_child());
  return !known.load()->empty() ? *known.load() : ask_driver();
}

}  // namespace ferry::runtime::cuda
