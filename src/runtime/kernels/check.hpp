// Compiles a loop without running it.
#pragma once

#include <string>
#include <vector>

#include "base/device_name.hpp"
#include "ferry/loop.hpp"

namespace ferry::runtime {

struct CheckResult {
  std::vector<std::string> refusals;  // each with file, line, call chain and remedy, on several lines
  std::string llvm;                   // the final IR
  std::string assembly;               // PTX for `gpu` and `emulated`, x86-64 for `cpu`
  unsigned lanes = 1;
  std::string note;
};

/// Needs no GPU. Only the sizes and access of the loop's columns matter, not their data.
CheckResult check(const detail::Loop& loop, DeviceName device);

}  // namespace ferry::runtime
