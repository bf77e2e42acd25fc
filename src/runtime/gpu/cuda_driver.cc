#include "runtime/gpu/cuda_driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include "runtime/launch.hpp"

namespace ferry::runtime::cuda {
namespace {

constexpr int oldest_version = 11080;  // the first that reads PTX 7.8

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
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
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

void check(Result result, const char* doing) {
  if (result == 0) return;
  if (getpid() != starting_process) {
    throw NeedsCpu(Cause::environment,
                   "CUDA cannot be used in a process that was forked after its parent started the GPU; fork "
                   "before the first launch, or run on the cpu device");
  }
  throw NeedsCpu(Cause::environment,
                 fmt::format("the GPU failed to {}: {}", doing, explain(driver(), result)));
}

}  // namespace ferry::runtime::cuda
