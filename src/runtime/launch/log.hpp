// FERRY_LOG: a line for each launch, or a table at exit.
#pragma once

#include "runtime/device.hpp"

namespace ferry::runtime {

void log_launch(const LaunchResult& result);
void add_to_summary(const detail::Loop& loop, const LaunchResult& result);

}  // namespace ferry::runtime
