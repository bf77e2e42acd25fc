// What must be known of the GPU's driver before any device exists. Its backend defines these.
#pragma once

#include <cstdint>
#include <string_view>

namespace ferry::runtime {

/// A quick guess that does not start the driver.
bool may_have_gpu();
bool is_gpu_driver_library(std::string_view file_name);
bool is_gpu_driver_thread(std::string_view thread_name);
/// Of an ioctl.
bool is_gpu_driver_request(std::uint64_t request);

}  // namespace ferry::runtime
