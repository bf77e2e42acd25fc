// The `cpu` device. It shares the host's memory, so it has no mirror and no transaction.
#pragma once

#include <string>

#include "base/threads/cores.hpp"
#include "runtime/kernels/device.hpp"

namespace ferry::runtime {

Device& cpu_device();
std::string describe_cpu();

}  // namespace ferry::runtime
