// The `cpu` device. It shares the host's memory, so it has no mirror and no transaction.
#pragma once

#include <string>

#include "runtime/cores.hpp"
#include "runtime/launch.hpp"

namespace ferry::runtime {

void run_on_cpu(Launch& launch);
std::string describe_cpu();

}  // namespace ferry::runtime
