#include "runtime/memory/driver_facts.hpp"

#include <asm/ioctl.h>
#include <unistd.h>

#include <cerrno>

namespace ferry::runtime {

bool may_have_gpu() {
  static const bool found = [] {
    const int error_number = errno;
    const bool has_node = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;  // or WSL2's
    errno = error_number;
    return has_node;
  }();
  return found;
}

bool is_gpu_driver_library(std::string_view file_name) { return file_name.starts_with("libcuda.so"); }

bool is_gpu_driver_thread(std::string_view thread_name) {
  return thread_name.starts_with("cuda-EvtHandlr") || thread_name.starts_with("cuda0000");
}

// The resource manager's, WSL2's, and those for unified memory, which have no type.
bool is_gpu_driver_request(std::uint64_t request) {
  return _IOC_TYPE(request) == 'F' || _IOC_TYPE(request) == 'G' || _IOC_TYPE(request) == 0;
}

}  // namespace ferry::runtime
