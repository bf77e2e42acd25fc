#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ferry/options.hpp"

namespace ferry {

/// What one launch did. FERRY_LOG=1 prints the same.
struct Report {
  Device device;
  std::string reason;  // why that device
  std::string note;    // what the compiler has to say, such as why the loop stayed scalar
  std::size_t items = 0;
  unsigned lanes = 1;         // items that share one CPU instruction
  unsigned rounds = 0;        // times that the loop was started
  unsigned compilations = 0;  // 0 when the kernel came from the cache
  std::size_t bytes_to_device = 0;
  std::size_t bytes_from_device = 0;
  double compile_seconds = 0;
  double kernel_seconds = 0;  // the last round alone, without copies
  double total_seconds = 0;
};

/// The calling thread's latest launch. If a GPU is still running it, this waits.
const Report& last_report();

struct DeviceInfo {
  Device device;
  bool available = false;
  std::string description;  // what it is, or why it is not available
};

/// The CPU, each GPU (or one unavailable entry that says what is missing), and the emulated GPU.
std::vector<DeviceInfo> devices();

}  // namespace ferry
