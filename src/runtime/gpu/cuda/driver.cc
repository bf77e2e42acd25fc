#include "runtime/gpu/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/needs_cpu.hpp"
#include "runtime/gpu/cuda/older_cards.hpp"

namespace ferry::runtime::cuda {
namespace {

constexpr int oldest_version = 11080;  // the first that reads PTX 7.8

constexpr const char* library_name = "libcuda.so.1";

pid_t starting_process = 0;

std::string explain(const Driver& driver, Result result) {
  const char* text = nullptr;
  driver.error_string(result, &text);
  return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown error", result);
}

template <class Function>
void find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) {
    throw NeedsCpu(Cause::environment, fmt::format("the NVIDIA driver is too old: it lacks {}", name));
  }
}

Driver open_driver() {
  void* library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw NeedsCpu(Cause::environment, "there is no GPU: NVIDIA's driver (libcuda.so.1) is not installed");
  }
  int version = 0;
  Result (*get_version)(int*) = nullptr;
  find(library, "cuDriverGetVersion", get_version);
  if (get_version(&version) == 0 && version < oldest_version) {
    throw NeedsCpu(
        Cause::environment,
        fmt::format("the NVIDIA driver is too old: it supports CUDA {}.{}, and ferry needs 11.8 (driver 520)",
                    version / 1000, version % 1000 / 10));
  }
  starting_process = getpid();
  Driver driver;
#define FERRY_FIND(member, symbol, ...) find(library, #symbol, driver.member);
  FERRY_CUDA_FUNCTIONS(FERRY_FIND)
#undef FERRY_FIND
  if (const Result result = driver.initialise(0); result != 0) {
    throw NeedsCpu(Cause::environment, "there is no usable GPU: " + explain(driver, result));
  }
  return driver;
}

}  // namespace

const Driver& driver() {
  static const Driver opened = open_driver();
  return opened;
}

bool is_driver_loaded() {
  void* library = dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr && dlclose(library) == 0;
}

int attribute(int device, int which) {
  int value = 0;
  check(driver().device_attribute(&value, which, device), "describe itself");
  return value;
}

int count_devices() {
  int count = 0;
  check(driver().device_count(&count), "count devices");
  return count;
}

int capability_of(int device) {
  return 10 * attribute(device, capability_major) + attribute(device, capability_minor);
}

int usable_device(int index) {
  if (index >= count_devices()) {
    throw NeedsCpu(Cause::environment,
                   fmt::format("there is no gpu:{}: this machine has {}", index, count_devices()));
  }
  int device = 0;
  check(driver().device_get(&device, index), "open");
  const int capability = capability_of(device);
  if (capability < oldest_capability || attribute(device, virtual_memory_supported) == 0) {
    throw NeedsCpu(Cause::environment,
                   fmt::format("gpu:{} is sm_{}; ferry needs sm_{} or later, with virtual memory "
                               "management",
                               index, capability, oldest_capability));
  }
  return device;
}

void check(Result result, const char* doing) {
  if (result == 0) return;
  if (getpid() != starting_process) {
    throw NeedsCpu(Cause::environment,
                   "CUDA cannot be used in a process that was forked after its parent started the GPU; fork "
                   "before the first launch, or run on the cpu device");
  }
  throw NeedsCpu(Cause::environment,
                 fmt::format("the GPU failed to {}: {}{}", doing, explain(driver(), result),
                             result == launch_timed_out
                                 ? "; it drives a display, so each item must end within a few seconds"
                                 : ""));
}

}  // namespace ferry::runtime::cuda
