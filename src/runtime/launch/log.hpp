// FERRY_LOG: a line for each launch, or a table at exit.
#pragma once

#include "runtime/kernels/device.hpp"

namespace ferry::runtime {

void log_launch(const LaunchResult& result);
void add_to_summary(const detail::Loop& loop, const LaunchResult& result);
/// A loop that `--offload` left as it was written.
void add_host_loop_to_summary(const std::string& place, std::string_view reason);
/// For a loop whose line is not known.
std::string describe_loop(const detail::Loop& loop);

}  // namespace ferry::runtime
