// The `cpu` device. It shares the host's memory, so it has no mirror and no transaction.
#pragma once

#include <string>

#include "runtime/cores.hpp"
#include "runtime/device.hpp"

namespace ferry::runtime {

Executor& cpu_device();
std::string describe_cpu();

}  // namespace ferry::runtime
