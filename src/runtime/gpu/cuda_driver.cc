#include "runtime/gpu/cuda_driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "runtime/launch.hpp"

namespace ferry::runtime::cuda {
namespace {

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
  throw NeedsCpu(Cause::environment,
                 fmt::format("the GPU failed to {}: {}", doing, explain(driver(), result)));
}

}  // namespace ferry::runtime::cuda
